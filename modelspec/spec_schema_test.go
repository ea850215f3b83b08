package modelspec_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"robustmdp/datasets"
	"robustmdp/modelspec"
)

// everyKey has what the other specs of these tests lack.
const everyKey = `kind: compartments
population: 2
discount: 0.9
steps_per_time: 4
compartments: [S, I]
parameters:
  a: {normal: {mean: 5, sd: 0.1}}
  b: {lognormal: {meanlog: 0, sdlog: 0.1}}
  c: {beta: {a: 2, b: 2}}
actions: {wait: {}}
transitions: [{from: S, to: I, rate: a * S}]
cost: b + c
outcomes: {samples: 2, scenarios: {mild: {weight: 1, set: {c: 1}}}}
`

// everyRuleKey has the keys of a spec with decisions.
const everyRuleKey = `kind: compartments
population: 100
horizon: 10
time_unit: day
cost_unit: $
compartments: [S, I]
groups: {shares: {young: 0.5, old: 0.5}, contacts: [[1, 2], [2, 1]]}
parameters: {a: {by_group: {young: 1, old: {uniform: [1, 2]}}}}
actions: {wait: {x: 1}, act: {x: {by_group: {young: 0, old: 1}}}}
transitions: [{from: S, to: I, rate: a * x * S * contacts(I / size), name: case}]
cost: I
initial: {S: N - 2, I: {by_group: {young: 1, old: 1}}}
decisions: {every: 1, hold: 2, change_cost: 1, start: act}
signals: {cases: {count: case, window: 2, delay: 1, before: 3}}
measures: {peak: {max: I}}
require: {peak: 50}
rule:
  thresholds: {low: [1, 2], high: {from: 1, to: 3, step: 1}}
  steps: [{if: cases > low + high, then: act}, {then: wait}]
`

// everyTableKey has the keys of a spec that is built from tables.
const everyTableKey = `kind: compartments
start_date: 2021-01-01
horizon: 2021-01-03
compartments: [S, I]
groups: {table: groups.csv, axes: [age], contact_rows: contact, contacts: {home: {rows: [[1, 2], [2, 1]], axis: age}}}
series: {dose: {file: rows.csv, column: x, interpolate: linear, before: 0, after: hold, date_format: dmy}}
parameters: {a: {triangular: {low: 1, mode: 2, high: 3}}}
random_walks: {drift: {start: 0, sd: 1, every: 1, reversion: 0.5}}
expressions: {force: a * exp(drift) * contacts.home(I / size)}
stages: {I: 2}
actions: {wait: {}}
transitions:
  - {from: S, to: I, rate: force * S, name: case, where: {age: [old]}}
  - {from: S, to: S, rate: dose * S, move: {age: [young, old]}}
events: [{at: 1, every: 1, from: I, to: S, share: 0.5}]
cost: I
initial: {S: N}
observations:
  cases: {count: case, every: 1, reporting: 1, background: 0, noise: {normal: {sd: 1}}, data: {file: rows.csv, column: x, from: 0}}
  sick: {value: I, noise: {lognormal: {sdlog: 1}}}
  well: {value: S, noise: {negative_binomial: {size: 1}}}
decisions: {every: 1, from: 1, history: {file: rows.csv, column: action}}
signals: {reported: {observation: cases}}
`

const withDraws = costOnly + "outcomes: {draws: draws.csv}"

// schemaJudge tells whether the schema and the reader accept a document.
func schemaJudge(t *testing.T) func(document any) (schemaErr, readerErr error) {
	source, err := jsonschema.UnmarshalJSON(strings.NewReader(modelspec.Schema))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("spec.json", source) != nil {
		t.Fatal("the schema is not JSON: ", err)
	}
	schema, beside := compiler.MustCompile("spec.json"), append(besideTableSpec(), "draws.csv", "x\n1\n2\n",
		"groups.csv", "age,population\nyoung,50\nold,50\n", "rows.csv", "date,x,action\n2021-01-01,1,wait\n")
	return func(document any) (error, error) {
		text, _ := json.Marshal(document) // JSON is YAML too
		instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
		_, err := trySpec(t, string(text), modelspec.Options{DiscountOptional: true}, beside...)
		return schema.Validate(instance), err
	}
}

// plain turns YAML into what JSON can hold.
func plain(node *yaml.Node) (value any) {
	switch node.Kind {
	case yaml.DocumentNode:
		return plain(node.Content[0])
	case yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			object[pair[0].Value] = plain(pair[1])
		}
		return object
	case yaml.SequenceNode:
		list := []any{}
		for _, item := range node.Content {
			list = append(list, plain(item))
		}
		return list
	}
	if node.Tag == "!!timestamp" {
		return node.Value
	}
	_ = node.Decode(&value) // every scalar decodes into any
	return value
}

func document(t *testing.T, text string) any {
	var node yaml.Node
	if err := yaml.Unmarshal([]byte(text), &node); err != nil {
		t.Fatal(err)
	}
	return plain(&node)
}

// eachObject visits every map in a document.
func eachObject(value any, visit func(map[string]any)) {
	switch v := value.(type) {
	case map[string]any:
		visit(v)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			eachObject(v[key], visit)
		}
	case []any:
		for _, item := range v {
			eachObject(item, visit)
		}
	}
}

// Each spec is changed in one place at a time. The schema must accept all that
// the reader does, and refuse all that the reader refuses for its keys, its
// shape or its range.
func TestSchemaAgreesWithTheReader(t *testing.T) {
	judge := schemaJudge(t)
	structural := regexp.MustCompile(`unknown (key|kind|distribution)|is not a (map|list|single)|is a list|has no value|: \w+ is missing|it must be (a number|a whole|above)`)
	// A schema cannot know the groups' names, or whether the shares or the births excuse the population.
	ofGroups := regexp.MustCompile(`young|old|the shares sum|population is (missing|"0")`)
	for _, text := range []string{decay, uncertainSIR, everyKey, everyRuleKey, everyTableKey, withDraws, tableSpec} {
		doc := document(t, text)
		check := func(change string) {
			schemaErr, readerErr := judge(doc)
			if (schemaErr != nil && readerErr == nil) || (schemaErr == nil && readerErr != nil && (change == "nothing" || structural.MatchString(readerErr.Error()) && !ofGroups.MatchString(readerErr.Error()))) {
				t.Errorf("changing %s: the schema says %v, but the reader %v", change, schemaErr, readerErr)
			}
		}
		check("nothing")
		eachObject(doc, func(object map[string]any) {
			for _, key := range slices.Sorted(maps.Keys(object)) {
				kept := object[key]
				for _, other := range []any{nil, -1, 0, 2.5, []any{[]any{}}, map[string]any{"stray": []any{}}} {
					object[key] = other
					check(key)
				}
				delete(object, key)
				check("away " + key)
				object[key] = kept
			}
			object["stray"] = 1
			check("in a stray key")
			delete(object, "stray")
		})
	}
}

// The reader lists its keys when it meets a stray one, so a key that is added
// to the reader alone, or to the schema alone, fails here.
func TestSchemaAndReaderKnowTheSameKeys(t *testing.T) {
	var schema any
	if err := json.Unmarshal([]byte(modelspec.Schema), &schema); err != nil {
		t.Fatal(err)
	}
	inSchema, inReader, judge := map[string]bool{}, map[string]bool{}, schemaJudge(t)
	eachObject(schema, func(object map[string]any) {
		var keys []string
		if names, ok := object["propertyNames"].(map[string]any); ok && names["enum"] != nil {
			for _, key := range names["enum"].([]any) {
				keys = append(keys, key.(string))
			}
		} else if properties, ok := object["properties"].(map[string]any); ok && object["additionalProperties"] == false {
			keys = slices.Collect(maps.Keys(properties))
		}
		inSchema[strings.Join(slices.Sorted(slices.Values(keys)), " ")] = true
	})
	delete(inSchema, "")
	listed := regexp.MustCompile(`unknown (?:key|distribution) "qqqqqqqq"; use one of (.*)`)
	withLimits := tableSpec + "\nrequire: {beds: {min: 0, max: 1}}"
	for _, text := range []string{uncertainSIR, everyKey, everyRuleKey, everyTableKey, withLimits} {
		doc := document(t, text)
		eachObject(doc, func(object map[string]any) {
			kept := maps.Clone(object)
			if len(object) == 1 {
				clear(object) // a distribution stands alone
			}
			object["qqqqqqqq"] = 1
			if _, err := judge(doc); err != nil && listed.MatchString(err.Error()) {
				keys := strings.Split(listed.FindStringSubmatch(err.Error())[1], ", ")
				inReader[strings.Join(slices.Sorted(slices.Values(keys)), " ")] = true
			}
			delete(object, "qqqqqqqq")
			maps.Copy(object, kept)
		})
	}
	delete(inReader, "old young") // the groups' own names
	delete(inSchema, "by_group")  // the reader takes any other key for a distribution
	if !maps.Equal(inSchema, inReader) {
		t.Errorf("the schema has the sets of keys\n%v\nand the reader\n%v", inSchema, inReader)
	}
}

func TestExamplesFitTheSchema(t *testing.T) {
	judge := schemaJudge(t)
	for _, name := range datasets.Names() {
		if err, _ := judge(document(t, exampleText(t, name))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
