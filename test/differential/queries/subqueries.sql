SELECT id FROM _.item WHERE s IN (SELECT s FROM _.tag);
SELECT id FROM _.item WHERE s NOT IN (SELECT s FROM _.tag);
SELECT id FROM _.item WHERE s NOT IN (SELECT s FROM _.tag WHERE s IS NOT NULL);
SELECT id FROM _.item WHERE k NOT IN (SELECT k FROM _.blank);
SELECT id, k IN (SELECT k FROM _.part), k NOT IN (SELECT n FROM _.part), k IN (SELECT k FROM _.blank) FROM _.item;
SELECT id FROM _.item WHERE (k, s) IN (SELECT k, s FROM _.tag);
SELECT id, (k, s) NOT IN (SELECT k, s FROM _.tag WHERE b) FROM _.item;
SELECT id FROM _.item i WHERE k NOT IN (SELECT k FROM _.part p WHERE p.item_id = i.id);
SELECT id FROM _.item WHERE id IN (SELECT item_id FROM _.part ORDER BY id LIMIT 3);
SELECT id FROM _.item WHERE id IN (SELECT item_id FROM _.part GROUP BY item_id HAVING sum(n) > 4);
SELECT id, s > ALL (SELECT s FROM _.tag WHERE b), m <= ANY (SELECT k FROM _.part), k = ALL (SELECT k FROM _.blank) FROM _.item;
SELECT * FROM _.tag t WHERE EXISTS (SELECT FROM _.item i WHERE i.s = t.s);
SELECT * FROM _.tag t WHERE NOT EXISTS (SELECT FROM _.item i WHERE i.s = t.s AND i.k <> t.k);
SELECT id FROM _.item i WHERE i.b OR EXISTS (SELECT 1 FROM _.part p WHERE p.item_id = i.id);
SELECT id FROM _.item i WHERE NOT EXISTS (SELECT 1 FROM _.part p WHERE p.item_id = i.id AND i.b);
SELECT id FROM _.item i WHERE EXISTS (SELECT count(*) FROM _.blank e WHERE e.k = i.k);
SELECT id FROM _.item i WHERE EXISTS (SELECT FROM _.part p WHERE p.item_id = i.id OFFSET 1);
SELECT id FROM _.item i WHERE EXISTS (SELECT FROM _.part p WHERE p.item_id = i.id AND NOT EXISTS (SELECT FROM _.tag t WHERE t.k = p.k AND t.s = i.s));
SELECT id FROM _.part a WHERE EXISTS (SELECT FROM _.part b WHERE b.item_id = a.item_id AND b.id <> a.id) AND NOT EXISTS (SELECT FROM _.part c WHERE c.item_id = a.item_id AND c.n > a.n);
SELECT id FROM _.item i WHERE EXISTS (SELECT k FROM _.part WHERE n = i.k UNION SELECT k FROM _.tag WHERE s = i.s);
-- A count over no rows is 0, not NULL.
SELECT id, (SELECT count(*) FROM _.part p WHERE p.item_id = i.id) FROM _.item i;
SELECT id FROM _.item i WHERE (SELECT count(*) FROM _.part p WHERE p.item_id = i.id) = 0;
SELECT id, (SELECT coalesce(sum(n), -1) + i.m FROM _.part p WHERE p.s = i.s) FROM _.item i;
SELECT id, (SELECT count(*) FROM _.part p WHERE p.item_id = i.id HAVING count(*) <> 2) FROM _.item i;
SELECT id, (SELECT count(*) FROM _.part p WHERE p.item_id = i.id GROUP BY p.item_id) FROM _.item i;
SELECT id, (SELECT max(p.s) FROM _.part p WHERE p.k < i.k) FROM _.item i;
SELECT id, (SELECT sum(p.n * i.m) FROM _.part p WHERE p.k IS NOT DISTINCT FROM i.k) FROM _.item i;
-- A source that caches a subquery by its outer value must not confuse 'a' and 'A'.
SELECT id, (SELECT count(*) FROM _.tag t WHERE t.s = i.s) FROM _.item i;
SELECT id FROM _.part p WHERE d < (SELECT 0.5 * avg(d) FROM _.part q WHERE q.k = p.k);
SELECT id, (SELECT s FROM _.item i WHERE i.id = p.item_id) FROM _.part p;
SELECT id, (SELECT s FROM _.part p WHERE p.k = i.k ORDER BY s DESC, id LIMIT 1) FROM _.item i;
SELECT id, (SELECT k FROM _.blank), (SELECT min(s) FROM _.tag) FROM _.part;
SELECT id FROM _.item WHERE d = (SELECT max(d) FROM _.item);
SELECT k, (SELECT count(*) FROM _.tag t WHERE t.k = p.k) FROM _.part p GROUP BY k HAVING sum(n) > (SELECT min(k) FROM _.tag);
SELECT id FROM _.item i ORDER BY (SELECT count(*) FROM _.part p WHERE p.item_id = i.id) DESC, id LIMIT 5;
SELECT i.id, p.id FROM _.item i LEFT JOIN _.part p ON p.item_id = i.id AND p.k IN (SELECT k FROM _.tag WHERE b);
SELECT i.id, p.id FROM _.item i LEFT JOIN _.part p ON p.item_id = i.id AND p.n = (SELECT max(n) FROM _.part q WHERE q.item_id = i.id);
SELECT id, ARRAY(SELECT n FROM _.part p WHERE p.item_id = i.id ORDER BY p.id DESC) FROM _.item i;
SELECT i.id, l.* FROM _.item i, LATERAL (SELECT p.id, p.n + i.m AS x FROM _.part p WHERE p.k = i.k ORDER BY p.s, p.id LIMIT 2) l;
SELECT i.id, l.* FROM _.item i LEFT JOIN LATERAL (SELECT p.id, i.s FROM _.part p WHERE p.item_id = i.id) l ON l.id > 3;
SELECT i.id, l.* FROM _.item i CROSS JOIN LATERAL (SELECT count(*), sum(n) FROM _.part p WHERE p.item_id = i.id) l;
SELECT p.id, v.* FROM _.part p, LATERAL (VALUES ('k', p.k), ('n', p.n)) v (name, value);
SELECT p.id, g FROM _.part p, generate_series(1, p.n) g;
-- error
SELECT id, (SELECT p.id FROM _.part p WHERE p.item_id = i.id) FROM _.item i;
-- error
SELECT id FROM _.item WHERE k = (SELECT k FROM _.tag);
