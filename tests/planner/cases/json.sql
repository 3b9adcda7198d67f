-- json and jsonb.

-- case: json-1
SELECT id, j, b, j::jsonb, b::json, j::text, b::text, json_typeof(j), jsonb_typeof(b) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-2
SELECT id, j -> key, j ->> key, j -> 'b', j ->> 'b', j -> 'k,:]', j ->> 'k,:]' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-3
SELECT id, b -> key, b ->> key, b -> 'b', b ->> 'b', b -> 'k,:]', b ->> 'k,:]' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-4
SELECT id, doc::jsonb -> key, doc::jsonb ->> key, doc::jsonb -> 'b', doc::jsonb ->> 'b', doc::jsonb -> 'k,:]', doc::jsonb ->> 'k,:]' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-5
SELECT id, j -> n, j ->> n, j -> 0, j ->> -1, j -> 3 -> 'a' ->> 1, j -> 'b' -> 'c' ->> 1 FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-6
SELECT id, b -> n, b ->> n, b -> 0, b ->> -1, b -> 3 -> 'a' ->> 1, b -> 'b' -> 'c' ->> 1 FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-7
SELECT id, doc::jsonb -> n, doc::jsonb ->> n, doc::jsonb -> 0, doc::jsonb ->> -1, doc::jsonb -> 3 -> 'a' ->> 1, doc::jsonb -> 'b' -> 'c' ->> 1 FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-8
SELECT id, j #> '{b,c,1}', j #>> '{b,c,-1}', j #> '{}', j #>> '{}', j #> ARRAY[key], j #> '{3,a}', j #> '{a,NULL}', j #> NULL FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-9
SELECT id, b #> '{b,c,1}', b #>> '{b,c,-1}', b #> '{}', b #>> '{}', b #> ARRAY[key], b #> '{3,a}', b #> '{a,NULL}', b #> NULL FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-10
SELECT id, doc::jsonb #> '{b,c,1}', doc::jsonb #>> '{b,c,-1}', doc::jsonb #> '{}', doc::jsonb #>> '{}', doc::jsonb #> ARRAY[key], doc::jsonb #> '{3,a}', doc::jsonb #> '{a,NULL}', doc::jsonb #> NULL FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-11
SELECT id, json_extract_path(j, 'b', 'c'), json_extract_path_text(j, key), jsonb_extract_path(b, '3', 'a', '0'), jsonb_extract_path_text(b, key) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-12
SELECT id, b['a'], b[0], b['b']['c'][1], b[key] FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-13
SELECT id, b @> '{"a": 1.0}', b @> '[1]', b @> '"a"', b @> '{"b": {"c": [2.5]}}', b <@ b, b @> '{}', b @> '[]', b @> '[[]]', b @> '2', b @> '1' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-14
SELECT id, b ? key, b ? 'a', b ?| ARRAY['b', 'z'], b ?& ARRAY['a', 'b'], b ?& '{}', b ?| ARRAY[NULL], b ?& ARRAY['a', NULL], b ? 'te"xt\' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-15
SELECT id, b = '-1.1', b <> '{}', b = b, b = 'true' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-16
SELECT id, b || '{"a": null, "zz": 1}', b || '[1]', '2' || b, b || b FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-17
SELECT id, b - key, b - ARRAY['a', 'b'], b #- '{3,a,0}', b #- '{9}' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE jsonb_typeof(b) IN ('object', 'array');

-- case: json-18
SELECT id, b - n, b - -1 FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE jsonb_typeof(b) = 'array';

-- case: json-19
SELECT id, b - 'a' FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-20
SELECT id, b - 0 FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE id = 1;

-- case: json-21
SELECT id, jsonb_set(b, '{b,c,1}', '9'), jsonb_set(b, '{z}', '[1]'), jsonb_set(b, '{z}', '1', false), jsonb_insert(b, '{b,c,0}', '0', true) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE id IN (1, 5, 8, 9);

-- case: json-22
SELECT id, jsonb_set(b, '{-9}', '0'), jsonb_set(b, '{9}', '0'), jsonb_insert(b, '{-1}', '0'), jsonb_insert(b, '{9}', '0') FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE jsonb_typeof(b) = 'array';

-- case: json-23
SELECT id, jsonb_set(b, '{a}', '0') FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE id = 3;

-- case: json-24
SELECT id, jsonb_insert(b, '{a}', '0') FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE id = 1;

-- case: json-25
SELECT id, jsonb_strip_nulls(b), jsonb_strip_nulls(b, true), json_strip_nulls(j) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE id <> 2;

-- case: json-26
SELECT id, jsonb_pretty(b) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-27
SELECT id, json_array_length(doc::json) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE doc LIKE '[%';

-- case: json-28
SELECT id, jsonb_array_length(doc::jsonb) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE doc LIKE '[%';

-- case: json-29
SELECT id, json_array_length(doc::json) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-30
SELECT id, jsonb_array_length(doc::jsonb) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-31
SELECT id, json_object_keys(doc::json) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE doc LIKE '%{%}%' AND id <> 3;

-- case: json-32
SELECT id, jsonb_object_keys(doc::jsonb) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE doc LIKE '%{%}%' AND id <> 3;

-- case: json-33
SELECT id, json_array_elements(doc::json), json_array_elements_text(doc::json) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE doc LIKE '[%';

-- case: json-34
SELECT id, jsonb_array_elements(doc::jsonb), jsonb_array_elements_text(doc::jsonb) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE doc LIKE '[%';

-- case: json-35
SELECT id, e.* FROM (SELECT * FROM documents WHERE id IN (1, 2, 5, 8, 9)) AS d, json_each(doc::json) AS e;

-- case: json-36
SELECT id, e.* FROM (SELECT * FROM documents WHERE id IN (1, 2, 5, 8, 9)) AS d, json_each_text(doc::json) AS e;

-- case: json-37
SELECT id, e.* FROM (SELECT * FROM documents WHERE id IN (1, 2, 5, 8, 9)) AS d, jsonb_each(doc::jsonb) AS e;

-- case: json-38
SELECT id, e.* FROM (SELECT * FROM documents WHERE id IN (1, 2, 5, 8, 9)) AS d, jsonb_each_text(doc::jsonb) AS e;

-- case: json-39
SELECT * FROM json_array_elements('[1, "a", null, {"b" : 1.0}]');

-- case: json-40
SELECT * FROM json_array_elements_text('[1, "a", null, {"b" : 1.0}]');

-- case: json-41
SELECT * FROM jsonb_array_elements('[1, "a", null, {"b" : 1.0}]');

-- case: json-42
SELECT * FROM jsonb_array_elements_text('[1, "a", null, {"b" : 1.0}]');

-- case: json-43
SELECT value, e FROM json_array_elements('[1, 2]') AS e;

-- case: json-44
SELECT value, e FROM jsonb_array_elements('[1, 2]') AS e;

-- case: json-45
SELECT * FROM json_each('[1]');

-- case: json-46
SELECT * FROM jsonb_each('[1]');

-- case: json-47
SELECT id, to_json(n), to_json(line), to_json(n > 1), to_json(n / 3.0::float8), to_json(n * 1.50), to_json(j), to_json(ARRAY[line, key]), to_json(ARRAY[n]) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-48
SELECT id, to_jsonb(n), to_jsonb(line), to_jsonb(n > 1), to_jsonb(n / 3.0::float8), to_jsonb(n * 1.50), to_jsonb(j), to_jsonb(ARRAY[line, key]), to_jsonb(ARRAY[n]) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-49
SELECT id, to_json(d), to_json(ts), to_json(t), to_json(span::interval) FROM moments;

-- case: json-50
SELECT id, to_jsonb(d), to_jsonb(ts), to_jsonb(t), to_jsonb(span::interval) FROM moments;

-- case: json-51
SELECT to_json('NaN'::float8), to_json(1e100::float8), to_json(E'\x1f\t/é'::text), to_json('a'::char(3)), to_json('\x00ff'::bytea), to_json('{}'::int[]);

-- case: json-52
SELECT to_jsonb('NaN'::float8), to_jsonb(1e100::float8), to_jsonb(E'\x1f\t/é'::text), to_jsonb('a'::char(3)), to_jsonb('\x00ff'::bytea), to_jsonb('{}'::int[]);

-- case: json-53
SELECT id, json_build_object('zz', n, 'b', j, 'a', line, 'b', NULL), json_build_object(id, b), json_build_object() FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-54
SELECT id, jsonb_build_object('zz', n, 'b', j, 'a', line, 'b', NULL), jsonb_build_object(id, b), jsonb_build_object() FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-55
SELECT id, json_build_array(n, line, j, NULL, 'x', ARRAY[1, 2]), json_build_array() FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-56
SELECT id, jsonb_build_array(n, line, j, NULL, 'x', ARRAY[1, 2]), jsonb_build_array() FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-57
SELECT id, json_build_object(key, 1) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-58
SELECT id, jsonb_build_object(key, 1) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-59
SELECT id, json_build_object('a') FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-60
SELECT id, jsonb_build_object('a') FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-61
SELECT id, json_object(ARRAY['b', line, 'a', '1']), json_object('{x,y}', ARRAY[key, line]) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-62
SELECT id, jsonb_object(ARRAY['b', line, 'a', '1']), jsonb_object('{x,y}', ARRAY[key, line]) FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-63
SELECT json_agg(n ORDER BY id), json_agg(line ORDER BY id) FILTER (WHERE id < 4), json_agg(DISTINCT n), json_agg(doc::json ORDER BY id) FROM documents;

-- case: json-64
SELECT jsonb_agg(n ORDER BY id), jsonb_agg(line ORDER BY id) FILTER (WHERE id < 4), jsonb_agg(DISTINCT n), jsonb_agg(doc::jsonb ORDER BY id) FROM documents;

-- case: json-65
SELECT json_agg(d ORDER BY id), json_agg(ARRAY[id] ORDER BY id) FROM (SELECT id, line FROM documents WHERE id < 4) AS d;

-- case: json-66
SELECT jsonb_agg(d ORDER BY id), jsonb_agg(ARRAY[id] ORDER BY id) FROM (SELECT id, line FROM documents WHERE id < 4) AS d;

-- case: json-67
SELECT json_object_agg(key, n ORDER BY id), json_object_agg(id, doc::json ORDER BY id) FROM documents WHERE id <> 5;

-- case: json-68
SELECT jsonb_object_agg(key, n ORDER BY id), jsonb_object_agg(id, doc::json ORDER BY id) FROM documents WHERE id <> 5;

-- case: json-69
SELECT json_agg(n), json_object_agg(key, n) FROM documents WHERE id < 0;

-- case: json-70
SELECT jsonb_agg(n), jsonb_object_agg(key, n) FROM documents WHERE id < 0;

-- case: json-71
SELECT json_object_agg(key, n) FROM documents;

-- case: json-72
SELECT jsonb_object_agg(key, n) FROM documents;

-- case: json-73
SELECT row_to_json(d), to_jsonb(d), array_to_json(ARRAY[id]) FROM (SELECT id, line, doc::json AS j FROM documents) AS d;

-- case: json-74
SELECT id, (b -> 'a')::int, (b -> 'a')::numeric, (b #> '{b,c,1}')::float8, (b #> '{b,c,1}')::bigint, (b #> '{3,a,0}')::bool FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed WHERE id <> 2;

-- case: json-75
SELECT id, b::int FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-76
SELECT id, line::json FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-77
SELECT id, line::jsonb FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-78
SELECT ('[1,]' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-79
SELECT ('{"a":1,}' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-80
SELECT ('NaN' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-81
SELECT ('-Infinity' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-82
SELECT ('01' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-83
SELECT ('[1] 2' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-84
SELECT (' ' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-85
SELECT ('"\x"' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-86
SELECT ('"\ud83d\ude00"' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-87
SELECT ('1.' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-88
SELECT ('-0.0' || left(line, 0))::json FROM documents WHERE id = 1;

-- case: json-89
SELECT ('[1,]' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-90
SELECT ('{"a":1,}' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-91
SELECT ('NaN' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-92
SELECT ('-Infinity' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-93
SELECT ('01' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-94
SELECT ('[1] 2' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-95
SELECT (' ' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-96
SELECT ('"\x"' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-97
SELECT ('"\ud83d\ude00"' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-98
SELECT ('1.' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-99
SELECT ('-0.0' || left(line, 0))::jsonb FROM documents WHERE id = 1;

-- case: json-100
SELECT id, j = j FROM (SELECT id, doc::json AS j, doc::jsonb AS b, key, n, line, doc FROM documents) AS parsed;

-- case: json-101
SELECT b, count(*) FROM (SELECT doc::jsonb -> 'a' AS b FROM documents) AS d GROUP BY 1;

-- case: mixed-1
SELECT json_agg(t) FROM (SELECT id, name, day, price, code FROM edge ORDER BY id DESC) t;

-- case: mixed-2
SELECT CASE WHEN name ~ '^\d' AND id < 0 THEN name::date END, CASE WHEN id < 0 THEN to_date(name, 'YYYY') END, CASE WHEN id < 0 THEN name::json->>'a' END FROM edge;

-- case: mixed-3
SELECT to_json(e) FROM edge e;

-- case: mixed-4
SELECT json_build_object('a', row(1,2)), to_jsonb(row(id, name)), jsonb_build_object('r', e) FROM edge e;

-- case: mixed-5
SELECT '{"a":1}'::jsonb IS JSON, name IS JSON FROM edge;

-- case: mixed-6
SELECT * FROM json_to_record('{"a":1}') AS x(a int);

-- case: mixed-7
SELECT * FROM jsonb_to_recordset('[{"a":1}]') AS x(a int);

-- case: mixed-8
SELECT json_object('a': 1), json_array(1,2);

-- case: mixed-9
SELECT json_each('{"a":1}');

-- case: mixed-10
SELECT (json_each('{"a":1}')).*, (jsonb_each_text('{"a":1}')).key;

-- case: mixed-11
SELECT row_to_json('{}'::json);

-- case: mixed-12
SELECT json_row(1,2);

-- case: mixed-13
SELECT '"\u0000"'::json, '["\u0000"]'::json ->> 0;

-- case: mixed-14
SELECT '["\ud800"]'::json ->> 0;

-- case: mixed-15
SELECT count(DISTINCT j) FROM (VALUES ('1.0'::jsonb), ('1')) v(j);

-- case: mixed-16
SELECT '1.0'::jsonb IN ('1', '2'), '1.0'::jsonb IS DISTINCT FROM '1', '1.0'::jsonb = ANY(ARRAY['1'::jsonb]);

-- case: mixed-17
SELECT j FROM (VALUES ('10'::jsonb), ('9')) v(j) ORDER BY 1;

-- case: mixed-18
SELECT jsonb_agg(DISTINCT j) FROM (VALUES ('10'::jsonb), ('9')) v(j);

-- case: mixed-19
SELECT array_sort(ARRAY['10'::jsonb, '9']), ARRAY['10'::jsonb] < ARRAY['9'::jsonb];

-- case: mixed-20
SELECT json_agg_strict(qty), jsonb_object_agg_strict(id, qty) FROM edge;

-- case: mixed-21
SELECT json_build_object(1, 2, true, 'x', 1.5, day, day, seen) FROM edge WHERE id = 1;

-- case: mixed-22
SELECT json_build_object(NULL, 1);

-- case: mixed-23
SELECT to_json('a');

-- case: mixed-24
SELECT to_json(1::oid), to_json('a'::name), to_json('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid), to_json(0.1::real), to_json('int4'::regtype);

-- case: mixed-25
SELECT '[1]'::jsonb || '2', '{"a":1}'::jsonb - 'a', '[1]'::jsonb -> '0', '{"a":"b"}'::jsonb ->> 'a' || 'c', '{"a":1}'::json ->> 'a'::varchar;

-- case: mixed-26
SELECT j FROM (VALUES ('10'::jsonb), ('9'), ('[]'), ('null'), ('-1.5'), ('-1.25'), ('-10'), ('0'), ('0.05'), ('"a"'), ('""'), ('true'), ('false'), ('[[]]'), ('[null]'), ('[1,2]'), ('[3]'), ('{}'), ('{"b":1,"aa":1}'), ('{"c":0,"d":1}'), (NULL)) v(j) ORDER BY 1;

-- case: mixed-27
SELECT doc::jsonb FROM documents UNION SELECT '1.50' INTERSECT SELECT '1.50'::jsonb;

-- case: mixed-28
SELECT DISTINCT doc::jsonb FROM documents ORDER BY 1;

-- case: mixed-29
SELECT doc::jsonb, count(*) FROM documents GROUP BY 1 ORDER BY 1 DESC;

-- case: mixed-30
SELECT jsonb_agg(DISTINCT doc::jsonb), array_agg(id ORDER BY doc::jsonb), count(DISTINCT doc::jsonb) FROM documents;

-- case: mixed-31
SELECT id, doc::jsonb @> '{"a": "last"}', doc::jsonb @> '{"é": "é\n", "k,:]": "}{,\""}', '{"a":true}' <@ doc::jsonb, doc::jsonb < '2', doc::jsonb @> NULL FROM documents;

-- case: mixed-32
SELECT '1.0'::jsonb IN ('1', '2'), '1.0'::jsonb IS DISTINCT FROM '1', '1.0'::jsonb = ANY(ARRAY['1'::jsonb]), doc::jsonb = ANY (ARRAY(SELECT doc::jsonb FROM documents)), doc::jsonb IN (SELECT doc::jsonb FROM documents), doc::jsonb IN ('-1.1', 'true') FROM documents;

-- case: mixed-33
SELECT b, x.id, y.id FROM (SELECT id, doc::jsonb AS b FROM documents) x JOIN (SELECT id, doc::jsonb AS b FROM documents) y USING (b);

-- case: mixed-34
SELECT doc::jsonb > ANY (SELECT '10'::jsonb), id FROM documents;

-- case: mixed-35
SELECT greatest('10'::jsonb, '9'::jsonb), nullif('1.0'::jsonb, '1');

-- case: mixed-36
SELECT unnest(ARRAY[price/3, 1]), to_json(price/7), to_json(ARRAY[price/7]) FROM edge;

-- case: mixed-37
SELECT to_json(ARRAY[to_json(ARRAY[name])]), json_build_object('a', (SELECT json_agg(id ORDER BY id) FROM edge)) FROM edge;

-- case: mixed-38
SELECT doc::jsonb @> '{"it''s {0}": "a\\b"}', doc::json -> '{0}', json_build_object('{0}''', 1) FROM documents;

-- case: constant-keys
SELECT d::json -> 'a', d::json ->> 'a', d::json #>> '{a,b}', d::json ->> '', d::json ->> 'é', j -> 'a', j ->> 'a', j #> '{a,b}', j ? 'a',
    jsonb_extract_path_text(j, 'a', 'b'), json_typeof(d::json)
FROM unnest(ARRAY['{"a":1,"a" : "x y" }', E' {\n"b": [{"a": "]}"}], "a":{"b" :null}, "":0}', '{"a": null, "é": true}', '{}', '{ }', '["a"]', '"a"',
    '7', '{"aa": 1, "a": {"b": [1, 2.50]}}', '{"a": ""}', NULL]) d, LATERAL (SELECT d::jsonb j OFFSET 0) v;

-- case: constant-keys-among-escapes
SELECT d::json -> 'a', d::json ->> 'a', d::json ->> 'q"'
FROM unnest(ARRAY['{"\u0061": 1}', '{"b": "\\", "a": "\"\n"}', '{"q\"": null, "a": null}', '{"a": "x"}', NULL]) d;

-- case: numbers-of-jsonb
SELECT j::int2, j::int4, j::int8, j::float4, j::float8, j::numeric, j::numeric(9,1), jsonb_array_length(jsonb_build_array(j, 1e400))
FROM unnest('{0,-12,1.5,2.50,32767,0.0000000000000000001,null}'::jsonb[]) j;

-- case: constant-indices
SELECT d::json -> 0, d::json ->> 1, j -> 0, j -> 1, j ->> 2, j -> -1, j #> '{1,0}', j #>> '{01}', d::json #> '{1,-1}', j -> '1', j[1]
FROM unnest(ARRAY['[ "a" , [ 5, {"0": 1} ] , null]', '{"1": {"0": "x"}, "01": 2, "": 3}', '[]', '7', '["\"", "\n"]', NULL]) d,
    LATERAL (SELECT d::jsonb j OFFSET 0) v;

-- case: ordered-sets-of-jsonb
SELECT mode() WITHIN GROUP (ORDER BY x), percentile_disc(0.9) WITHIN GROUP (ORDER BY x), percentile_disc(ARRAY[0.9, 1]) WITHIN GROUP (ORDER BY x DESC),
    rank('9.5') WITHIN GROUP (ORDER BY x), mode() WITHIN GROUP (ORDER BY ARRAY[x]), mode() WITHIN GROUP (ORDER BY ROW(x))
FROM unnest(ARRAY['9.0'::jsonb, '9.0', '10', '"a"', NULL]) x;

-- case: extremes-of-what-holds-jsonb
SELECT greatest(x, '9.5', NULL), least(ARRAY[x], ARRAY['9.5'::jsonb]), greatest(ROW(x), ROW('9.5'::jsonb)) FROM unnest(ARRAY['9.0'::jsonb, '10', NULL]) x;

-- case: distinct-pairs
SELECT json_object_agg(DISTINCT dept_id % 3, id % 2), jsonb_object_agg(DISTINCT id % 2, id % 3), json_object_agg(DISTINCT id % 3, 1 ORDER BY id % 3 DESC) FROM emp WHERE dept_id > 0;

-- case: distinct-values-that-hold-jsonb
SELECT array_agg(DISTINCT ARRAY[x]), array_agg(DISTINCT x), json_agg(DISTINCT t), jsonb_agg(DISTINCT x ORDER BY x DESC), array_agg(DISTINCT x ORDER BY x NULLS FIRST), array_agg(DISTINCT x ORDER BY x DESC NULLS LAST), cardinality(array_agg(DISTINCT to_jsonb(round(n, n))))
FROM (VALUES ('9.50'::jsonb, 1), ('9.50', 1), ('10', 1), ('{"a": 1.10}', 2), (NULL, 2)) t(x, n);

-- case: buckets-of-jsonb
SELECT width_bucket(x, ARRAY['9'::jsonb, '10']) FROM unnest(ARRAY['9.5'::jsonb, '11', NULL]) x;

-- case: chains-of-steps-with-some-escapes
SELECT j -> 'a' -> 1 ->> 'b', j::jsonb -> 'a' -> 1 ->> 'b', b -> 'a' -> 1 ->> 'b', b #> '{a,1}' -> 'b', j #> '{a}' #>> '{1,b}', b ->> 1, b ? 'a', b ->> 'q"', j ->> 'a'
FROM (SELECT t::json j, t::jsonb b FROM unnest(ARRAY['{"a": [0, {"b": "x"}]}', '{"\u0061": [0, {"b": "x\ny"}], "q\"": 1}', '{"a": 1, "a": [0, {"b": 1.50, "b": null}]}', '{"a": [0, {"b": "\"é\""}]}', '[1, "\t"]', '{"a": {"1": {"b": []}}}', '"a"', NULL]) t OFFSET 0) t;

-- case: numbers-of-every-length
SELECT j::numeric, j::float8, j::float4, CASE WHEN j::numeric < 1e18 THEN j::int8 END, CASE WHEN j::numeric < 1e4 THEN j::int2 END FROM unnest('{0,-7,2.5,-9999.50,123456789012345678,1e25,0.1234567890123456789012345678901,null,"null"}'::jsonb[]) j;

-- case: concatenation-of-every-kind
WITH kinds AS (
    SELECT (text || left(line, 0))::jsonb AS b
    FROM unnest(ARRAY['{}', '[]', '[[]]', '{"é": 1, "b": {}}', '{"b": 2, "aa": "]"}', '["e\u0301", {}]', '""', '"["', '1.50', 'null', NULL]) text, documents
    WHERE id = 1
)
SELECT x.b::text, y.b::text, (x.b || y.b)::text FROM kinds x, kinds y;
