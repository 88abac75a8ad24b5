SELECT * FROM _.item;
SELECT * FROM _.part;
SELECT * FROM _.tag;
SELECT * FROM _.blank;
SELECT * FROM _.doc;
SELECT 1 AS a, 1 AS b, NULL AS c, 'x' AS d, false AS e FROM _.tag;
SELECT id FROM _.item WHERE s = 'a';
SELECT id FROM _.item WHERE s <> 'a' AND t <> 'x';
SELECT id FROM _.item WHERE s IN ('A', 'é', '😀', '', 'C:\tmp', 'it''s', E'a\tb\nc');
SELECT id FROM _.item WHERE s NOT IN ('a', 'ss');
SELECT id FROM _.item WHERE s NOT IN ('a', NULL);
SELECT id FROM _.item WHERE t = '😀' OR t IN ('ü', 'ｚ') OR t > '😁';
SELECT id FROM _.item WHERE s > 'C' AND s <= 'ｚ';
SELECT id FROM _.item WHERE s BETWEEN 'A' AND 'a';
SELECT id, s = t, s < t FROM _.item;
SELECT id FROM _.part WHERE s = 'a ' OR s = '';
SELECT * FROM _.tag WHERE s = 'a' OR s >= 'ß';
SELECT * FROM _.tag WHERE s LIKE 'a%' OR s ~ '^B';
SELECT id FROM _.item WHERE s LIKE 'a%';
SELECT id FROM _.item WHERE s NOT LIKE '_';
SELECT id, s LIKE '%\%', s LIKE 'a\_b', s LIKE '%\\t%', s LIKE 'a!_%' ESCAPE '!', s LIKE 'a_b%' FROM _.item;
SELECT id FROM _.item WHERE s ILIKE 'É' OR t ILIKE 'OS%' OR t ILIKE 'ü';
SELECT id FROM _.item WHERE s SIMILAR TO '(a|b)_?' OR s ~* '^c:' OR t !~ '[a-z]';
SELECT id FROM _.item WHERE k IS NOT DISTINCT FROM NULL OR s IS NOT DISTINCT FROM 'A';
SELECT id FROM _.item WHERE NOT (k = 1 OR b);
SELECT id, b IS TRUE, b IS NOT FALSE, b IS UNKNOWN, (k > 1) = b, NOT b FROM _.item;
SELECT id FROM _.item WHERE id = 5 AND 1 = 1;
SELECT id FROM _.item WHERE false OR NULL;
SELECT id FROM _.item WHERE k = 1 AND k = 2;
SELECT id FROM _.item WHERE g = 9007199254740993 OR g = -9223372036854775808 OR i >= 2147483647;
SELECT id FROM _.item WHERE m < 100000 AND i < 4294967296 AND k <> 1.5;
SELECT id FROM _.item WHERE g > 9007199254740992.5;
SELECT id FROM _.item WHERE d BETWEEN 0.05 AND 0.06 + 0.01;
SELECT id FROM _.item WHERE d + 0.1 = 0.3 OR d = 2.501 OR d * 3 = 0.21;
SELECT id FROM _.item WHERE d = f OR f = k;
SELECT id FROM _.item WHERE k BETWEEN SYMMETRIC 2 AND 0;
SELECT id FROM _.item WHERE day >= '2024-01-31' AND day < DATE '2024-01-31' + INTERVAL '1 month';
SELECT id FROM _.item WHERE ts > '2024-02-29 23:59:59.999998' OR ts = day OR ts < DATE '1970-01-01';
SELECT id FROM _.item WHERE day < 'infinity' AND ts > '0001-01-01 BC';
SELECT id FROM _.item WHERE (k, s) > (1, 'a');
SELECT id FROM _.item WHERE (k, t) IN ((1, 'x'), (2, 'X'), (NULL, 'u'));
SELECT id, (k, s) IS NULL, (k, s) IS NOT NULL, (k, b) IS DISTINCT FROM (1, true) FROM _.item;
SELECT id FROM _.item WHERE k = ANY (ARRAY[1, 3]) AND s <> ALL ('{a,B}');
-- The division must stay inside its CASE.
SELECT id, CASE WHEN k <> 0 THEN m / k END FROM _.item WHERE CASE WHEN m = 0 THEN false ELSE 10 / m > 1 END;
SELECT CASE WHEN s ~ '^\d+$' THEN s::int END FROM _.item;
-- parameters [1, "a"]
SELECT id FROM _.item WHERE k = $1 OR s = $2;
-- parameters ["C:\\tmp", "x' OR '1'='1", null]
SELECT id, $2::text FROM _.item WHERE s IN ($1, $2) OR k = $3;
-- parameters ["2024-01-31", "0.07", 3]
SELECT id FROM _.item WHERE day = $1 OR d = $2 ORDER BY id LIMIT $3;
-- parameters [[1, 2], "a%"]
SELECT id FROM _.item WHERE k = ANY ($1) AND s LIKE $2;
