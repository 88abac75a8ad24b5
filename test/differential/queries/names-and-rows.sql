-- A name in the same letter case comes before one in another.
SELECT -id AS "Id" FROM _.item ORDER BY id LIMIT 3;
SELECT id FROM _.item WHERE EXISTS (SELECT FROM (SELECT item_id AS "ID" FROM _.part) p WHERE "ID" = id);
SELECT date_trunc('month', "Day") AS day, count(*) FROM (SELECT day AS "Day" FROM _.item WHERE id < 9) s GROUP BY day;
SELECT k, count(*) FROM _.item JOIN _.part USING (k) GROUP BY part.k;
-- Rows, where their fields can stand for them.
SELECT count(p.*), count(p) FROM _.item i LEFT JOIN _.part p ON p.item_id = i.id;
SELECT count(p.*), count(t) FROM _.tag t LEFT JOIN _.part p ON p.k = t.k;
SELECT i.id FROM _.item i LEFT JOIN _.part p ON p.item_id = i.id WHERE p IS NULL;
SELECT (p).id, (p.*).k FROM _.part p;
SELECT id FROM _.item WHERE (id, k) = (SELECT id, k FROM _.item ORDER BY id LIMIT 1);
SELECT id FROM _.item WHERE (id, k) > (SELECT id, k FROM _.blank) IS NULL;
SELECT id FROM _.item ORDER BY (k, id) LIMIT 4;
SELECT id, sum(id) OVER (PARTITION BY (k, b) ORDER BY (m, id) DESC) FROM _.item;
-- Subqueries in LIMIT and OFFSET.
SELECT id FROM _.item ORDER BY id LIMIT (SELECT 3) OFFSET (SELECT min(id) FROM _.part);
SELECT id FROM _.item ORDER BY id LIMIT (SELECT max(k) FROM _.blank);
SELECT k FROM _.item ORDER BY k OFFSET 2 FETCH FIRST 3 ROWS WITH TIES;
