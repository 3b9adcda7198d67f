-- numeric. Casts to text compare every digit and the display scale.
-- exact

-- case: as-is
SELECT id, money, rate, huge, free FROM amounts;

-- case: as-text
SELECT id, (money)::text, (rate)::text, (huge)::text, (free)::text FROM amounts;

-- case: add
SELECT id, (money + rate)::text, (money - n)::text, (huge + money)::text, (long + 0.5)::text,
  (free + money)::text, (free - free)::text, (rate + rate)::text FROM amounts;

-- case: multiply
SELECT id, (money * rate)::text, (money * money)::text, (money * n)::text, (long * 1.5)::text,
  (rate * rate * rate)::text, (huge * huge)::text, (free * free)::text, (free * money)::text FROM amounts;

-- case: multiply-long-constants
SELECT id, (money * 0.20000000000000001 * 0.10000000000000001)::text,
  (n * 0.29999999999999999)::text FROM amounts;

-- case: discount
SELECT id, (money * (1 - rate) * (1 + rate))::text FROM amounts;

-- case: divide
SELECT id, (money / 3)::text, (money / 7.0)::text, (n / 3.0)::text, (long / 2.0)::text, (huge / 3)::text,
  (free / 7)::text, (rate / 9999)::text, (1 / nullif(money, 0))::text FROM amounts;

-- case: divide-columns
SELECT id, (money / nullif(rate, 0))::text, (rate / nullif(huge, 0))::text,
  (long / nullif(money, 0))::text, (free / nullif(free, 0))::text FROM amounts;

-- case: quotients-compose
SELECT id, (money / 3 * 3)::text, ((money / 7) * (rate / 3))::text, (money / 3 / 7 / 11)::text,
  (money / 3 + rate / 7)::text, (money / 3 - money)::text FROM amounts;

-- case: quotients-compare
SELECT id, money / 3 * 3 = money, money / 3 > 1, money / 4 = 0.625, n / 3.0 <= money / 3 FROM amounts;

-- case: remainder
SELECT id, (money % 3)::text, (money % 0.07)::text, (huge % 7)::text, (free % 0.7)::text,
  (mod(long, 1.5))::text, (n % 2.5)::text, (rate % 0.3)::text FROM amounts;

-- case: whole-division
SELECT id, (div(money, 3))::text, (div(huge, 0.7))::text, (div(free, -2))::text FROM amounts;

-- case: negate
SELECT id, (-money)::text, (-free)::text, (-(money / 3))::text, (+rate)::text, (abs(money))::text,
  (abs(free))::text, (@ (money / 3))::text, (abs(rate))::text FROM amounts;

-- case: sign
SELECT id, (sign(money))::text, (sign(free))::text, (sign(money / 3))::text, (sign(rate))::text FROM amounts;

-- case: round
SELECT id, (round(money))::text, (round(money, 1))::text, (round(money, 5))::text,
  (round(money, -1))::text, (round(money, -11))::text, (round(rate))::text,
  (round(rate, 4))::text FROM amounts;

-- case: round-huge
SELECT id, (round(huge))::text, (round(huge, 3))::text, (round(huge, -20))::text, (round(huge, 30))::text,
  (round(long, 2))::text, (round(long, -1))::text, (round(n, 1))::text FROM amounts;

-- case: round-wide
SELECT id, (round(free))::text, (round(free, 1))::text, (round(free, 17))::text, (round(free, 20))::text,
  (round(free, -1))::text, (round(money / 3, 2))::text FROM amounts;

-- case: round-by-column
SELECT id, (round(money, n % 5))::text, (trunc(free, n % 5))::text, (round(money, NULL))::text FROM amounts;

-- case: trunc
SELECT id, (trunc(money))::text, (trunc(money, 1))::text, (trunc(money, 4))::text,
  (trunc(money, -2))::text, (trunc(rate, 2))::text, (trunc(free))::text, (trunc(free, 3))::text,
  (trunc(huge, 5))::text FROM amounts;

-- case: floor-and-ceil
SELECT id, (floor(money))::text, (ceil(money))::text, (floor(rate))::text, (ceil(rate))::text,
  (floor(free))::text, (ceiling(free))::text, (floor(huge))::text, (ceil(huge))::text FROM amounts;

-- case: floor-of-quotient
SELECT id, (floor(n / 7.0))::text, (ceil(money / 5))::text, (trunc(money / 3))::text,
  (floor(long / 2.0))::text, (round(n / 2.0))::text, (trunc(money / -0.7, 2))::text FROM amounts;

-- case: week-number
SELECT id, CAST(floor((7 + n::numeric - 1) / 7) AS integer), (money / 100)::int,
  (money / 3)::numeric(14,3) FROM amounts;

-- case: rounded-quotients
SELECT id, (round(money / 3, 2))::text, (round(long / 7.0, 3))::text, (floor(huge / 0.003))::text,
  (ceil(-rate / 3))::text, (round(money / nullif(rate, 0), 12))::text,
  (trunc(coalesce(money, 1) / 7, 1))::text, ((money / 8)::numeric(13,2))::text,
  ((long / 2.0)::int8)::text FROM amounts;

-- case: scale
SELECT id, scale(money), scale(free), scale(money / 3), min_scale(money), min_scale(free),
  trim_scale(money)::text FROM amounts;

-- case: roots-and-logarithms
SELECT id, (sqrt(abs(money)))::text, (sqrt(abs(free)))::text, (ln(abs(money) + 1))::text,
  (log(abs(huge) + 1))::text, (log(2, abs(money) + 1))::text, (exp(rate))::text FROM amounts;

-- case: powers
SELECT id, (money ^ 2)::text, (power(rate, 3))::text, (power(abs(money), 0.5))::text, (2 ^ rate)::text,
  (power(1.05, n % 30))::text, (pow(free, 2))::text FROM amounts;

-- case: gcd-and-lcm
SELECT id, (gcd(money, 0.15))::text, (lcm(money, 4))::text, (gcd(free, 6))::text FROM amounts;

-- case: width-bucket
SELECT id, width_bucket(money, 0, 100, 7), width_bucket(money, 100, -5.5, 3), width_bucket(free, -2, 2, 4),
  width_bucket(money, -0.05, 19.99, 3), width_bucket(rate, 0, 1, 3),
  width_bucket(money, 0, 10, 4) FROM amounts;

-- case: from-integers
SELECT id, (n::numeric)::text, (long::numeric)::text, (n::numeric(12,1))::text,
  (long::numeric(25,3))::text, ((n % 100)::numeric(4,-1))::text FROM amounts;

-- case: from-floats
SELECT id, (x::numeric)::text, (r::numeric)::text, (x::numeric(20,2))::text, (r::numeric(12,2))::text,
  (x::numeric(38,20))::text, (x::numeric(50,3))::text FROM amounts;

-- case: round-floats
SELECT id, (round(x::numeric, 2))::text, (round(x::numeric))::text, (round(r::numeric, 2))::text,
  (round(x::numeric, 15))::text, (trunc(x::numeric, 2))::text FROM amounts;

-- case: from-text
SELECT id, (money::text::numeric)::text, (free::text::numeric)::text, (rate::text::numeric(3,2))::text,
  ((' ' || n || 'e-2 ')::numeric(12,1))::text FROM amounts;

-- case: to-integers
SELECT id, money::int8, rate::int2, (money / 7)::int4, (free % 1000)::int4, (long / 1.0)::int8 FROM amounts;

-- case: to-floats
SELECT id, (money::float8)::text, (rate::float8)::text, (huge::float8)::text, (free::float8)::text,
  ((money / 3)::float8)::text, (money::float4)::text, (huge::float4)::text,
  (long::numeric::float8)::text FROM amounts;

-- case: resize
SELECT id, (money::numeric(13,1))::text, (money::numeric(20,5))::text, (free::numeric(38,3))::text,
  ((money / 3)::numeric(38,25))::text, (money::numeric(11,-2))::text,
  (money::numeric(60,40))::text FROM amounts;

-- case: with-floats
SELECT id, money + x, money * r, money > x, free = x FROM amounts;

-- case: compare
SELECT id, money > rate, money = 2.5, huge > money, free = 1.5, free < money, long > huge, money <> n,
  huge > 1e-30 FROM amounts;

-- case: in-list
SELECT id, money IN (2.5, 100, 19.990), free IN (1.5, 0), n IN (2.0, 7.5), money / 2 IN (1.25, 50),
  money BETWEEN 0 AND 19.99 FROM amounts;

-- case: case-keeps-each-scale
SELECT id, (CASE WHEN id % 2 = 0 THEN 1.5 ELSE 2 END)::text,
  (CASE WHEN id > 3 THEN money ELSE 0 END)::text,
  (CASE WHEN id > 3 THEN money / 3 ELSE rate END)::text FROM amounts;

-- case: coalesce-keeps-each-scale
SELECT id, (coalesce(money, 0))::text, (coalesce(rate, 1))::text, (coalesce(free, 0.0))::text,
  (greatest(money, 3))::text, (least(money, rate, n))::text, (nullif(money, 2.5))::text FROM amounts;

-- case: mixed-arithmetic
SELECT id, (coalesce(money, 0) + 1)::text, (coalesce(money, 0) * 1.5)::text,
  (coalesce(money, 0) + rate)::text, (-coalesce(money, 1))::text, (coalesce(money, 7) % 2)::text,
  (coalesce(money, 1) / 3)::text FROM amounts;

-- case: mixed-functions
SELECT id, (round(coalesce(money, 0), 1))::text, (scale(coalesce(money, 0)))::text,
  (coalesce(money, 1)::int8)::text, (coalesce(money, 1)::float8)::text, (floor(coalesce(money, 1)))::text,
  (sqrt(abs(coalesce(money, 2))))::text FROM amounts;

-- case: mixed-as-is
SELECT id, coalesce(money, 0), CASE WHEN id > 3 THEN 0.0000001 ELSE 5 END FROM amounts;

-- case: concatenated
SELECT id, '$' || coalesce(money, 0), concat(money / 4, rate), ARRAY[money, rate, 1]::text FROM amounts;

-- case: special-as-is
SELECT id, free, x::numeric FROM specials;

-- case: special-arithmetic
SELECT id, (free + 1)::text, (free - free)::text, (free * 0)::text, (free * -2)::text, (free / 3)::text,
  (1 / nullif(free, 0))::text, (free % 2)::text, (-free)::text, (abs(free))::text,
  (sign(free))::text FROM specials;

-- case: special-rounding
SELECT id, (round(free))::text, (round(free, 2))::text, (floor(free))::text, (ceil(free))::text,
  (trunc(free, 1))::text, (scale(free))::text, (round(x::numeric, 1))::text FROM specials;

-- case: special-casts
SELECT id, (free::float8)::text, (x::numeric)::text, (free::text::numeric)::text FROM specials;

-- case: special-compare
SELECT id, free > 1e99, free = 'NaN', free < 0, free >= free FROM specials;

-- case: special-order
SELECT id FROM specials ORDER BY free DESC, id;

-- case: special-aggregates-1
SELECT min(free), max(free), sum(free), avg(free), stddev(free) FROM specials;

-- case: special-aggregates-2
SELECT sum(free)::text, avg(free)::text FROM specials WHERE id > 3;

-- case: special-aggregates-3
SELECT sum(free), avg(free) FROM specials WHERE id IN (2, 6);

-- case: special-to-integer-1
SELECT free::int FROM specials WHERE id = 1;

-- case: special-to-integer-2
SELECT free::int FROM specials WHERE id = 8;

-- case: special-to-integer-3
SELECT free::numeric(10,2) FROM specials WHERE id = 2;

-- case: nan-with-a-precision (refused)
SELECT free::numeric(10,2) FROM specials WHERE id = 1;

-- case: equal-values-group-together-1
SELECT free, count(*) FROM amounts GROUP BY 1 ORDER BY 1;

-- case: equal-values-group-together-2
SELECT count(DISTINCT free), count(DISTINCT CASE WHEN id > 3 THEN 1.0 ELSE 1 END) FROM amounts;

-- case: equal-values-join-1
SELECT a.id, b.id FROM amounts a JOIN amounts b ON a.free = b.free;

-- case: equal-values-join-2
SELECT a.id, b.id FROM amounts a JOIN amounts b ON a.money / 1 = b.huge;

-- case: equal-values-join-3
SELECT id FROM amounts WHERE money IN (SELECT huge / 1 FROM amounts);

-- case: equal-values-tie
SELECT id, rank() OVER (ORDER BY free), count(*) OVER (PARTITION BY free) FROM amounts ORDER BY free,
  id DESC;

-- case: order-by-quotient
SELECT id FROM amounts ORDER BY money / 3 DESC, id LIMIT 5;

-- case: union-keeps-each-scale-1
SELECT v::text FROM (SELECT money AS v FROM amounts UNION ALL SELECT n FROM amounts UNION ALL SELECT rate / 3 FROM amounts) t;

-- case: union-keeps-each-scale-2
SELECT v::text FROM (VALUES (1), (2.5), (NULL), (0.125)) t(v);

-- case: recursive-growth
WITH RECURSIVE t(n, v) AS (SELECT 1, 100.0 UNION ALL SELECT n + 1, v * 1.05 FROM t WHERE n < 30) SELECT v::text FROM t;

-- case: constants
SELECT (1.0 / 3)::text, (10 / 4.0)::text, (1e-30 / 3)::text, (1 / 3e30)::text, (2.0 ^ 200)::text,
  (1e100 + 1)::text, (sqrt(2.0))::text, (ln(10.0))::text, (exp(1.0))::text, (log(1000.0))::text,
  (factorial(25))::text, (0.1 + 0.2)::text;

-- case: literals
SELECT (1.)::text, (.5)::text, (1e3)::text, (1.50e1)::text, (1.5e-3)::text, (0.0)::text, (-0.0)::text,
  (99999999999999999999999999999999999999999)::text, (1_000.5)::text, ('0x1F'::numeric)::text,
  (' +inf '::numeric)::text;

-- case: division-by-zero-1
SELECT money / rate FROM amounts;

-- case: division-by-zero-2
SELECT money % rate FROM amounts;

-- case: division-by-zero-3
SELECT free / 0 FROM amounts;

-- case: division-by-zero-4
SELECT div(money, 0) FROM amounts;

-- case: division-by-zero-5
SELECT 1.0 / 0;

-- case: quotients-near-a-turn-1
SELECT g, floor(v / 86400), ceil(-v / 86400), round(v / 172800),
  trunc(v / 0.3, 1) FROM (SELECT g, (253402214400 + g * 0.000001)::numeric(19,6) AS v FROM generate_series(-3, 3) g) t;

-- case: quotients-near-a-turn-2
SELECT floor((long - 1) / (long * 1.0)), round(huge / 0.0000000003),
  floor(huge / huge) FROM amounts WHERE id <> 4;

-- case: rounded-division-by-zero
SELECT round(money / rate, 2) FROM amounts;

-- case: many-rows
SELECT g % 40, sum(g / 7.0)::text, avg(g * 0.01)::text, sum((g / 3.0) * (g / 11.0 - 5))::text,
  sum((g * 0.5) ^ 2)::text, sum((g / 7::float8)::numeric)::text, max((g / 9.0)::float8)::text,
  sum(coalesce(nullif(g % 3, 0), 0.5) / 3)::text FROM generate_series(-200, 200) g GROUP BY 1;

-- case: tableau-formulas
SELECT log(10::numeric, x::numeric), n - floor(abs(n) / abs(2.5)) * abs(2.5) * sign(n),
  CAST(sign(money) AS smallint), CAST(ceil(money) AS bigint),
  CAST(n / sqrt(3.0) AS numeric(18,0)) * sqrt(3.0) FROM amounts WHERE x > 0;

-- case: in-other-types
SELECT to_json(money / 3), to_jsonb(free), ARRAY[money / 3, 1], money / 1 = ANY (ARRAY[2.5, 100]),
  (money / 3, 1) > (1, 2), money / 1 IS DISTINCT FROM 2.5 FROM amounts;

-- case: size-of-a-sum
SELECT pg_size_pretty(sum(money)), pg_size_pretty(sum(n::int8)) FROM amounts;

-- case: beyond-38-digits-1
SELECT (long::numeric(60,10)*long*long)::text, (free::numeric(60,10))::text FROM amounts;

-- case: beyond-38-digits-2
SELECT free::numeric(50,2) FROM specials WHERE id IN (1,4,5,6);

-- case: quotients-of-subqueries
SELECT round((SELECT max(money) FROM amounts)/(SELECT count(*) FROM amounts),2),
  (SELECT sum(money) FROM amounts)/3*2, round((SELECT avg(money) FROM amounts b WHERE b.kind=a.kind)/2,1),
  greatest((SELECT 1.5),id), floor(money/(SELECT 3)),
  ((SELECT max(money) FROM amounts)/7)::int8 FROM amounts a;

-- case: quotients-of-groups
SELECT round(sum(money)/sum(sum(money)) OVER (),4), round(100.0*count(*)/sum(count(*)) OVER (),1),
  floor(avg(n)/2), round(money/3,1) FROM amounts GROUP BY money/3;

-- case: rollup
SELECT kind, avg(money), sum(free) FROM amounts GROUP BY ROLLUP (kind) HAVING avg(n) > 0 ORDER BY 2;

-- case: division-not-reached-1
SELECT money / 0 FROM amounts WHERE id = 5;

-- case: division-not-reached-2
SELECT id, CASE WHEN rate <> 0 THEN money / rate END FROM amounts;

-- case: field-overflow-1
SELECT money::numeric(5,2) FROM amounts;

-- case: field-overflow-2
SELECT rate::numeric(2,2) FROM amounts;

-- case: field-overflow-3
SELECT x::numeric(5,2) FROM amounts;

-- case: field-overflow-4
SELECT (money / 3)::numeric(5,2) FROM amounts;

-- case: field-overflow-5
SELECT free::numeric(20) FROM amounts;

-- case: field-overflow-6
SELECT 99.995::numeric(4,2);

-- case: field-overflow-7
SELECT money::int FROM amounts;

-- case: outside-the-domain-1
SELECT sqrt(money) FROM amounts;

-- case: outside-the-domain-2
SELECT ln(money) FROM amounts;

-- case: outside-the-domain-3
SELECT power(money, 0.5) FROM amounts;

-- case: outside-the-domain-4
SELECT power(0.0, -1);

-- case: outside-the-domain-5
SELECT log(1.0, 5.0);

-- case: outside-the-domain-6
SELECT exp(10000.0);

-- case: outside-the-domain-7
SELECT factorial(-1);

-- case: outside-the-domain-8
SELECT width_bucket(1.0, 2, 2, 3);

-- case: bad-text-1
SELECT kind::numeric FROM amounts;

-- case: bad-text-2
SELECT kind::numeric(5,2) FROM amounts;

-- case: bad-text-3
SELECT ''::numeric;

-- case: bad-text-4
SELECT '1e'::numeric;

-- case: bad-text-5
SELECT '1e9999999999'::numeric;

-- case: bad-text-6
SELECT (left(kind, 0) || '.')::numeric FROM amounts;

-- case: root-just-below-a-tie
SELECT sqrt(9999999999.999999), sqrt(0.99999999999999999999);

-- case: averages-and-deviations-of-many-groups
SELECT g % 50, avg(g), avg(g::int2), avg(g * 1.37), stddev(g * 0.01), var_pop(g * 1000003::int8 * 1000003),
    stddev_pop(g / 7.0), variance(CASE WHEN g % 3 = 0 THEN 1.5 ELSE g END), var_samp(g) FILTER (WHERE g < 60),
    avg(DISTINCT g / 100), stddev(DISTINCT g / 100), round(avg(g * 0.1), 2), stddev(g) / avg(g), sum(1.0 / g)
FROM generate_series(1, 700) g GROUP BY 1;

-- case: sums-of-quotients-by-constants
SELECT g % 40, sum(x / 2), avg(x / 100), sum(x / -0.08), sum(x / 3), sum(g / 1024.0), sum(x / 50000),
    sum(x / 4) FILTER (WHERE g > 390), sum(DISTINCT x / 5), avg(x / 8) FILTER (WHERE false), sum(g::int8 * 99999999999999 / 8.0)
FROM generate_series(1, 400) g,
    LATERAL (SELECT nullif((g % 40 - 3) ^ 3 * (g % 7 + g % 2) / 50, 2.5)::numeric(9,2) x) v
GROUP BY 1;

-- case: quotients-that-are-equal-or-nearly
SELECT g, g / 3.0 > g * 10000 / 30000.0, g / 3.0 * 3 < g, g / 4.0 >= g * 0.25, g / 7.0 <> g / 7.000000000000000001,
    abs(g - g / 3.0) / (g / 3.0) <= 2, g / 8.0 = 2.5, 1.0 / nullif(g - 9, 0) > 0, (g / 3.0 - g / 3.0) * g < 1e-30
FROM generate_series(1, 70) g;

-- case: compared-quotient-by-zero
SELECT count(*) FROM generate_series(1, 70) g WHERE 1 / (5.0 / (g - 50)) > 100;

-- case: compared-special-values
SELECT x, x > 1.5, x / 2 <= x, x = 'NaN' FROM unnest('{NaN,Infinity,-Infinity,1e40,1e-40,NULL,2}'::numeric[]) x;

-- case: averages-after-a-limit
SELECT g % 100, avg(g), sum(g * 1.5) / count(*) + 1, count(*) FROM generate_series(1, 1234) g
GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 5 OFFSET 2;

-- case: moving-average-and-deviation
SELECT g, avg(g * 0.5) OVER w, stddev(g * g) OVER w, sum(g / 8.0) OVER w FROM generate_series(-20, 50) g
WINDOW w AS (ORDER BY g ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING);

-- case: functions-of-many-rows
SELECT sqrt(x), ln(x), log(x), log(2, x), exp(x / 100), power(x, 1.5), power(1.05, g), x ^ 2, div(x, 0.7), x / 3 % 1
FROM generate_series(1, 90) g, LATERAL (SELECT (g * g * 0.37)::numeric(9,2) x) v;

-- case: longest-values-beside-more-decimals
SELECT a > b, b >= a, a = b, a < 0.5 FROM (SELECT x::numeric(38,0) a, y::numeric(5,2) b
    FROM unnest(ARRAY[repeat('9', 38), '-' || repeat('9', 38), '1000', '999', NULL]) x, unnest('{999.99,999,-1}'::text[]) y) v;

-- case: whole-quotients-and-trimmed-scales
SELECT div(a, b), div(a, 3), div(g, 7), div(a * 1e14, b), trim_scale(a), min_scale(a), trim_scale(g), trim_scale(CASE WHEN g > 0 THEN a ELSE 1.0 END), trim_scale(a) + 0.1, sum(trim_scale(a)) OVER (ORDER BY g)
FROM (SELECT g, (nullif(g, 3) * 1.125)::numeric(9,3) a, (g * 0.7 + 0.01)::numeric(4,2) b FROM generate_series(-40, 40) g) t;

-- case: whole-quotient-by-zero
SELECT div(g * 1.5, g - 2) FROM generate_series(1, 3) g;

-- case: deviations-that-are-compared
SELECT k, stddev_samp(v) > 1, stddev_pop(v) >= 0.5, var_samp(v) = 1, var_pop(v) <= 0.25, stddev_samp(v) = 0,
  stddev_samp(v) / nullif(avg(v), 0) > 1, stddev_pop(v * 1000000007) > 500000003.5, stddev_pop(v * 1000000007) < 816496586.5,
  stddev_samp(v + 100000000000) < 1, var_pop(v * 0.1) < 0.0025
FROM (SELECT g % 70 k, (g % 70 % 4 * (g / 70) + g % 70 % 3)::int8 v FROM generate_series(0, 170) g UNION ALL VALUES (70, 5), (71, NULL)) t
GROUP BY 1 ORDER BY 1;

-- case: quotients-in-a-case-that-is-compared
SELECT g, CASE g WHEN 0 THEN 0 ELSE 6.0 / g END > 1, 0.3 = CASE WHEN g > 0 THEN g / 10.0 WHEN g < -5 THEN NULL ELSE 0.3 END,
  CASE WHEN g <> 3 THEN 1.0 / (g - 3) END <= 0.33333333333333333333
FROM generate_series(-40, 40) g;
