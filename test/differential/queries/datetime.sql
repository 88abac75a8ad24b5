SELECT id, day + 1, day - k::int, day - DATE '2000-01-01', day + INTERVAL '1 month', day - INTERVAL '1 year' FROM _.item;
SELECT id, ts + INTERVAL '1 month 1 day 00:00:00.000001', ts - day, ts - TIMESTAMP '2000-01-01', ts + k * INTERVAL '90 minutes', age(ts, day) FROM _.item;
SELECT id, extract(year FROM day), extract(quarter FROM day), extract(month FROM day), extract(week FROM day), extract(isoyear FROM day), extract(dow FROM day), extract(isodow FROM day), extract(doy FROM day) FROM _.item;
SELECT id, extract(hour FROM ts), extract(second FROM ts), extract(microseconds FROM ts), extract(epoch FROM ts), extract(century FROM ts), date_part('second', ts) FROM _.item;
SELECT id, date_trunc('week', ts), date_trunc('quarter', ts), date_trunc('second', ts), date_trunc('month', day), ts::date, ts::time, ts::timestamp(0) FROM _.item;
SELECT extract(year FROM day) AS y, date_trunc('month', ts) AS m, count(*) FROM _.item GROUP BY 1, 2;
SELECT id, to_char(ts, 'YYYY-MM-DD HH24:MI:SS.US'), to_char(day, 'FMDay, FMDDth Mon YY "Q"Q IYYY-IW'), to_char(ts, 'HH12 AM') FROM _.item;
SELECT id, to_date(day::text, 'YYYY-MM-DD'), make_date(2000 + id::int, 2, 28), to_timestamp(id * 86400.5), make_interval(days => id::int) FROM _.item;
SELECT id, date_bin('15 minutes', ts, '2001-01-01'), (day, day + 40) OVERLAPS (DATE '2024-03-01', DATE '2024-04-01') FROM _.item;
SELECT id FROM _.item WHERE day < current_date AND ts < now() - INTERVAL '1 day';
SELECT mon::date, count(i.id) FROM generate_series(TIMESTAMP '2024-01-01', '2024-04-01', '1 month') mon LEFT JOIN _.item i ON date_trunc('month', i.ts) = mon GROUP BY 1;
SELECT id, ts AT TIME ZONE 'America/New_York', ts AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Kolkata' FROM _.item;
SELECT id, tz + span, span * 1.5, span / 7, -span, justify_interval(span), extract(epoch FROM span), span = '1 mon', clock + span, clock - TIME '01:00' FROM _.doc;
-- zone America/New_York
SELECT id, tz, tz::date, tz::text, tz + INTERVAL '1 day', date_trunc('day', tz), extract(hour FROM tz), to_char(tz, 'HH24 OF') FROM _.doc;
-- zone America/New_York
SELECT id, ts::timestamptz, day::timestamptz FROM _.item WHERE ts > TIMESTAMPTZ '2000-01-01 03:00+00';
-- zone Asia/Tokyo
SELECT d.id, i.id FROM _.doc d JOIN _.item i ON d.tz::date = i.day WHERE d.tz < '2000-01-01 08:30';
-- error
SELECT make_date(2023, 2, id) FROM _.item;
SELECT id, tz::timestamptz(0), span::interval(0), (-span / 7)::interval(2), clock::time(1) FROM _.doc;
