-- Lexical rules, precedence, and what PostgreSQL's grammar rejects.

-- case: escape-strings
SELECT E'a\nb\t\\\'\x41\101\u00e9', e'it''s', 'a\nb';

-- case: dollar-strings
SELECT $$it's$$, $tag$a$$b$tag$, $$$$;

-- case: unicode-strings
SELECT U&'d\0061t\+000061', U&'\\', 1 AS U&"d\0061t";

-- case: continued-string
SELECT 'foo'
 -- a comment
 'bar';

-- case: strings-on-one-line
SELECT 'foo' 'bar';

-- case: national-string
SELECT N'abc';

-- case: number-spellings
SELECT .5, 5., 1e3, 1.5e-3, 1_000, 0x1F, 0o17, 0b101, -0x10, 1_0.0_1, 007;

-- case: integer-literal-types
SELECT 2147483647, 2147483648, -2147483648, -2147483649, 9223372036854775807, 9223372036854775808, -9223372036854775808, - -1, -(1);

-- case: number-junk
SELECT 1abc;

-- case: number-bare-exponent
SELECT 1e;

-- case: nested-comments
SELECT /* a /* b */ c */ 1 -- d
 + /*+ e */ 2;

-- case: unterminated-comment
SELECT 1 /* a;

-- case: unterminated-string
SELECT 'a;

-- case: empty-identifier
SELECT 1 AS "";

-- case: operators-end-before-sign
SELECT 2*-3, 2+-3, 1<-1, 3--1
, 1=+1, 5%/* c */3, 1!=2;

-- case: operator-with-sign
SELECT 5%-3;

-- case: power-and-sign
SELECT -2 ^ 2, 2 ^ 3 ^ 2, 2 * 3 ^ 2, - id ^ 2, 2 ^ -1 FROM emp;

-- case: cast-binds-first
SELECT -1::text;

-- case: other-operators-bind-loosely
SELECT 'a' || 1 + 2, 1 + 2 & 6, 1 << 2 + 1, @ -5 + 1, |/ 16 + 9, ~ 1 + 1;

-- case: not-binds-loosely
SELECT NOT 1 = 2, NOT true AND false, NOT NULL IS NULL, true = NOT false, NOT 'a' LIKE 'b';

-- case: is-binds-loosely
SELECT 1 = 2 IS FALSE, NULL = 1 IS NULL, 1 IS NULL IS NULL, 1 IS NULL = false, 1 ISNULL, 1 NOTNULL;

-- case: between-and-and
SELECT 2 BETWEEN 1 AND 3 AND false, 2 BETWEEN 1 + 0 AND 1 + 2 = true, 2 NOT BETWEEN SYMMETRIC 3 AND 1;

-- case: comparisons-do-not-chain
SELECT 1 < 2 = true;

-- case: like-does-not-chain
SELECT 'a' LIKE 'a' LIKE 'a';

-- case: qualified-operator
SELECT 3 OPERATOR(pg_catalog.+) 4 * 2, 3 OPERATOR(pg_catalog.*) 4 + 2, 'ab' OPERATOR(pg_catalog.~) '^a' COLLATE pg_catalog.default;

-- case: operator-in-other-schema
SELECT 3 OPERATOR(public.+) 4;

-- case: collate
SELECT name COLLATE "C" FROM emp ORDER BY name COLLATE "POSIX", id;

-- case: collate-a-number
SELECT id COLLATE "C" FROM emp;

-- case: key-words-as-labels
SELECT 1 AS select, 2 AS table, 3 name, 4 value, 5 "From", 6 left, 7 user, 8 AS year;

-- case: label-needs-as
SELECT 1 year;

-- case: key-words-as-columns
SELECT time, position, t.user, year, interval, double, "order" FROM (VALUES (1, 2, 3, 4, 5, 6, 7)) t(time, position, "user", year, interval, double, "order");

-- case: reserved-table-alias
SELECT 1 FROM emp AS order;

-- case: only-ascii-folds
SELECT 1 AS ÉCOLE, 2 AS a$b;

-- case: long-names-truncate
SELECT aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaax, 1 AS "éééééééééééééééééééééééééééééééééééé" FROM (SELECT 1 AS aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaay) t;

-- case: double-comma
SELECT 1,,2;

-- case: trailing-comma
SELECT id, FROM emp;

-- case: backticks
SELECT `id` FROM emp;

-- case: brackets
SELECT [id] FROM emp;

-- case: double-equals
SELECT 1 == 1;

-- case: limit-with-comma
SELECT id FROM emp LIMIT 1, 2;

-- case: qualify
SELECT id FROM emp QUALIFY row_number() OVER () = 1;

-- case: from-first
FROM emp SELECT id;

-- case: join-without-on
SELECT 1 FROM emp JOIN dept;

-- case: cross-join-with-on
SELECT 1 FROM emp CROSS JOIN dept ON true;

-- case: empty-in-list
SELECT 1 IN ();

-- case: star-except
SELECT * EXCEPT (id) FROM emp;

-- case: group-by-all
SELECT id, count(*) FROM emp GROUP BY ALL;

-- case: ignore-nulls
SELECT lag(id IGNORE NULLS) OVER () FROM emp;

-- case: other-dialects-functions
SELECT ifnull(1, 2);

-- case: engine-table-function
SELECT * FROM read_csv('x.csv');

-- case: string-as-table
SELECT * FROM 'x.csv';

-- case: no-columns
SELECT FROM emp;

-- case: no-columns-no-table
SELECT;

-- case: star-without-table
SELECT *;

-- case: typed-literals
SELECT int '1', double precision '1.5', numeric(5,2) '1.234', char 'abc', varchar(2) 'abc', timestamp(0) without time zone '2020-01-01 10:00:00.6', pg_catalog.int4 '7', bool 't', text 'x';

-- case: type-spellings
SELECT 1::float(24), 1::float(25), 1::dec(3), 'abc'::character varying(2), 'abc'::char, 'abc'::"char", 'abc'::national character(4), '{1}'::int ARRAY, '{1}'::int[3], 1::pg_catalog.int8;

-- case: quoted-key-word-is-no-type
SELECT 1::"integer";

-- case: interval-fields
SELECT interval '3' day, interval '1-2' year to month, interval '1:30' minute to second, interval '1.789' second(1), interval(0) '1.6 seconds', interval '2 days 3 hours' day, '5'::interval hour;

-- case: special-forms
SELECT substring('abcdef' FROM 2 FOR 3), substring('abcdef' FOR 2), substring('abcdef' FOR 2 FROM 3), substring('abc', 2), trim(LEADING 'x' FROM 'xxa'), trim(FROM ' a '), trim('xax', 'x'), trim(TRAILING FROM 'a '), position('b' IN 'abc'), overlay('abc' PLACING 'X' FROM 2), extract('YEAR' FROM date '2020-01-01');

-- case: position-needs-in
SELECT position('a', 'abc');

-- case: named-arguments
SELECT make_interval(days => 3, hours := 2), make_date(2020, day => 2, month => 3);

-- case: positional-after-named
SELECT make_date(year => 2020, 1, 2);

-- case: variadic
SELECT concat_ws(',', VARIADIC ARRAY['a', 'b']);

-- case: parenthesized-queries
(((SELECT 1)) UNION (SELECT 2)) ORDER BY 1;

-- case: subquery-in-parentheses
SELECT ((SELECT 1) + 1), ((SELECT 2) UNION SELECT 2), 1 IN ((SELECT id FROM emp)), 1 IN ((SELECT 1), 2);

-- case: two-order-bys
(SELECT 1 ORDER BY 1) ORDER BY 1;

-- case: table-command
TABLE dept ORDER BY 1 LIMIT 2;

-- case: only-and-star
SELECT count(*) FROM ONLY dept, emp *;

-- case: table-in-parentheses
SELECT * FROM (emp);

-- case: continued-escape-string
SELECT E'a'
'\n', E'\xc3\251';

-- case: escaped-bytes-are-utf8
SELECT E'\xff';

-- case: escaped-nul
SELECT E'\0';

-- case: dollar-strings-do-not-continue
SELECT $$a$$
'b';

-- case: long-name-before-string
SELECT a.b.c.d 'x';

-- case: operators-as-labels
SELECT 1 in, 2 is, 3 and, 4 not, 5 like FROM dept;

-- case: unicode-escapes
SELECT E'\u00e9\U0001F600\uD83D\uDE00\xc3\xa9\303\251\q\v''\'', U&'d\0061t\+000061\\', U&'d!0061!!' UESCAPE '!' AS U&"\0061b";

-- case: escapes-in-a-continued-string
SELECT E'\xc3'
'\xa9\n', U&'\00'
'e9', N'a', $x$a$$b$x$ /* a /* nested */ comment */;

-- case: unicode-escape-too-short
SELECT E'\u12';

-- case: unicode-escape-of-nul
SELECT E'\u0000';

-- case: unicode-escape-too-large
SELECT E'\U00110000';

-- case: unicode-escape-half-a-pair
SELECT E'\uD83Dx';

-- case: unicode-string-bad-escape
SELECT U&'\12';

-- case: unicode-string-bad-escape-character
SELECT U&'a' UESCAPE '+';

-- case: long-lists-of-literals
SELECT g IN (1, 2,3,
    04, 5, 6, 7, 8, 9, 10, 11, 1_2, 13.0, 14, 15, 16, 17, 18, 19, 20, 21, 22 , 23, 0x18, 25, 26 + 10, -27, 28::int8, 29),
  g::text IN ('1', '2,', '3', ',', '', '6', '7', '8', '9', '10', '1''1', '12', '13', '14', '15', '16', '17', '18', '19', '2'
    '0', '21', E'2\x32', '23', /* '24', */ '25'),
  (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)::text, ARRAY['a', 'b\', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j;', '--']
FROM generate_series(0, 37) g;

-- case: junk-in-a-long-list
SELECT 1 IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12x, 13);

-- case: long-list-that-ends-in-a-comma
SELECT 1 IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,);

-- case: bad-value-in-a-long-list
SELECT 1 IN ('1', '2', '3', '4', '5', '6', '7', '8', '9', 'ten', '11', '12');
