package expression

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/jsonvalue"
)

var encodingFunctions = []*Function{
	{
		Name: "hash", Doc: "16 hexadecimal digits that are the same for equal values, in every version of Windvane.",
		Example: `hash({a: 1})`, Result: `"bd02a2bc458a2ec1"`,
		parameters: []parameter{{"value", anyValue, inspected}}, gives: kindText,
		call: func(m *machine, a arguments) (any, error) {
			m.write(m.measure(a[0]))
			return jsonvalue.Hash(a[0]), nil
		},
	},
	{
		Name: "type", Doc: "One of `nil`, `bool`, `int`, `float`, `string`, `array` and `map`, as text.",
		Example: `type(6 / 2)`, Result: `"int"`,
		parameters: []parameter{{"value", anyValue, judged}}, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) {
			if _, whole := jsonvalue.AsInt(a[0]); whole {
				return "int", nil
			}
			return [...]string{
				kindScalar: "nil", kindBool: "bool", kindNumber: "float", kindText: "string", kindList: "array", kindMap: "map",
			}[kindOf(a[0])], nil
		},
	},
	{
		Name: "toJSON", Doc: "The value as JSON on one line, with sorted keys.",
		Example: `toJSON({b: [1], a: nil})`, Result: `"{\"a\":null,\"b\":[1]}"`,
		parameters: []parameter{{"value", anyValue, copied}}, gives: kindText, call: encoder(jsonvalue.Encode),
	},
	{
		Name: "fromJSON", Doc: "The value that a JSON text holds. Integers stay exact.",
		Example: `fromJSON("[9007199254740993]")`, Result: `[9007199254740993]`,
		parameters: oneText,
		call: func(m *machine, a arguments) (any, error) {
			m.spend(len(a.text(0)) / 2)
			v, err := jsonvalue.Decode([]byte(a.text(0)))
			return v, unreadable("JSON", err)
		},
	},
	{
		Name: "toYAML", Doc: "The value as YAML, with sorted keys.", Example: `toYAML({a: "yes"})`, Result: `"a: \"yes\"\n"`,
		parameters: []parameter{{"value", anyValue, copied}}, gives: kindText, call: encoder(toYAML),
	},
	{
		Name: "fromYAML", Doc: "The value that one YAML document holds, as kubectl reads it.",
		Example: `fromYAML("a: [1, b]")`, Result: `{"a":[1,"b"]}`,
		parameters: oneText,
		call: func(m *machine, a arguments) (any, error) {
			v, err := m.fromYAML(a.text(0))
			return v, unreadable("one YAML document", err)
		},
	},
	{
		Name: "toBase64", Doc: "The text in base64.", Example: `toBase64("hi")`, Result: `"aGk="`,
		parameters: oneText, gives: kindText,
		call: func(_ *machine, a arguments) (any, error) {
			return base64.StdEncoding.EncodeToString([]byte(a.text(0))), nil
		},
	},
	{
		Name: "fromBase64", Doc: "The text that base64 holds.", Example: `fromBase64("aGk=")`, Result: `"hi"`,
		parameters: oneText, gives: kindText,
		call: func(m *machine, a arguments) (any, error) { return m.fromBase64(a.text(0)) },
	},
}

// unreadable replaces a decoder's error, which may quote the text.
func unreadable(format string, err error) error {
	if err == nil || errors.Is(err, jsonvalue.ErrNumberRange) {
		return err
	}
	return fmt.Errorf("the text is not %s", format)
}

func (m *machine) fromBase64(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	return m.decoded(data), unreadable("base64", err)
}

func encoder(encode func(any) ([]byte, error)) implementation {
	return func(m *machine, a arguments) (any, error) {
		m.spend(m.measure(a[0]) / 2)
		if err := m.checkText(a[0]); err != nil {
			return nil, err
		}
		data, err := encode(a[0])
		return string(data), err
	}
}

func toYAML(v any) ([]byte, error) {
	data, err := yaml.Marshal(v)
	if err != nil {
		return nil, errors.New("the value holds a character that YAML cannot")
	}
	return data, nil
}

func (m *machine) fromYAML(text string) (any, error) {
	m.spend(parseSteps + len(text))
	d := yamlnode.NewDecoder(strings.NewReader(text))
	for documents := 0; ; documents++ {
		var document yamlnode.Node
		if err := d.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if first := document.Content[0]; documents > 0 && first.Tag != "!!null" {
			return nil, errors.New("several documents")
		}
		m.payForAliases(&document, 0)
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	return jsonvalue.Decode(data)
}

// payForAliases charges for a document as it will be once its aliases are expanded.
func (m *machine) payForAliases(n *yamlnode.Node, depth int) {
	if depth > maxDepth {
		panic(errDepth)
	}
	m.write(stepsPerEntry*bytesWrittenPerStep + len(n.Value))
	if n.Alias != nil {
		m.payForAliases(n.Alias, depth+1)
	}
	for _, child := range n.Content {
		m.payForAliases(child, depth+1)
	}
}
