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
		Name:       "hash",
		Doc:        "16 hexadecimal digits that are the same for equal values, in every version of Windvane.",
		Example:    `hash({a: 1})`,
		Result:     `"bd02a2bc458a2ec1"`,
		parameters: []parameter{{name: "value", accepts: anyValue, flow: readsAll}},
		returns:    kindText,
		call: func(m *machine, a arguments) (any, error) {
			m.chargeWrite(m.chargeWalk(a[0]))
			return jsonvalue.Hash(a[0]), nil
		},
	},
	{
		Name:       "type",
		Doc:        "The name of the value's type: `nil`, `bool`, `int`, `float`, `string`, `array` or `map`.",
		Example:    `type(6 / 2)`,
		Result:     `"int"`,
		parameters: []parameter{{name: "value", accepts: anyValue, flow: readsShape}},
		returns:    kindText,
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
		Name:       "toJSON",
		Doc:        "The value as JSON on one line, with sorted keys.",
		Example:    `toJSON({b: [1], a: nil})`,
		Result:     `"{\"a\":null,\"b\":[1]}"`,
		parameters: []parameter{{name: "value", accepts: anyValue, flow: disclosesAll}},
		returns:    kindText,
		call:       encoder(jsonvalue.Encode),
	},
	{
		Name:       "fromJSON",
		Doc:        "The value parsed from a JSON string. Integers keep their full 64-bit precision.",
		Example:    `fromJSON("[9007199254740993]")`,
		Result:     `[9007199254740993]`,
		parameters: textParam,
		makesKeys:  true,
		call: func(m *machine, a arguments) (any, error) {
			m.charge(len(a.text(0)) / 2)
			data := []byte(a.text(0))
			m.chargeMemory(jsonvalue.DecodedSize(data))
			v, err := jsonvalue.Decode(data)
			return v, decodeError("JSON", err)
		},
	},
	{
		Name:       "toYAML",
		Doc:        "The value as YAML, with sorted keys.",
		Example:    `toYAML({a: "yes"})`,
		Result:     `"a: \"yes\"\n"`,
		parameters: []parameter{{name: "value", accepts: anyValue, flow: disclosesAll}},
		returns:    kindText,
		call:       encoder(toYAML),
	},
	{
		Name:       "fromYAML",
		Doc:        "The value parsed from one YAML document, as kubectl would parse it.",
		Example:    `fromYAML("a: [1, b]")`,
		Result:     `{"a":[1,"b"]}`,
		parameters: textParam,
		makesKeys:  true,
		call: func(m *machine, a arguments) (any, error) {
			v, err := m.fromYAML(a.text(0))
			return v, decodeError("one YAML document", err)
		},
	},
	{
		Name:       "toBase64",
		Doc:        "The string encoded as base64.",
		Example:    `toBase64("hi")`,
		Result:     `"aGk="`,
		parameters: textParam,
		returns:    kindText,
		call: func(_ *machine, a arguments) (any, error) {
			return base64.StdEncoding.EncodeToString([]byte(a.text(0))), nil
		},
	},
	{
		Name:       "fromBase64",
		Doc:        "The string decoded from base64.",
		Example:    `fromBase64("aGk=")`,
		Result:     `"hi"`,
		parameters: textParam,
		returns:    kindText,
		call:       func(m *machine, a arguments) (any, error) { return m.fromBase64(a.text(0)) },
	},
}

// decodeError replaces a decoder's error with a generic one, because the original may quote data from a Secret.
func decodeError(format string, err error) error {
	if err == nil || errors.Is(err, jsonvalue.ErrNumberRange) {
		return err
	}
	return fmt.Errorf("the text is not %s", format)
}

func (m *machine) fromBase64(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	return m.bytesToText(data), decodeError("base64", err)
}

// encoder builds the implementation of a function that serializes its argument.
func encoder(encode func(any) ([]byte, error)) implementation {
	return func(m *machine, a arguments) (any, error) {
		m.charge(m.chargeWalk(a[0]) / 2)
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

// yamlExpansion is about how many times larger than its text the nodes of a YAML document are.
const yamlExpansion = 24

// fromYAML decodes one YAML document. It first parses the text into nodes, to reject further documents and to charge
// for aliases before they are expanded.
func (m *machine) fromYAML(text string) (any, error) {
	m.charge(parseSteps + len(text))
	m.chargeMemory(len(text) * yamlExpansion)
	d := yamlnode.NewDecoder(strings.NewReader(text))
	for documents := 0; ; documents++ {
		var document yamlnode.Node
		if err := d.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if documents > 0 && document.Content[0].Tag != "!!null" {
			return nil, errors.New("several documents")
		}
		m.chargeAliases(&document, 0)
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	m.chargeMemory(jsonvalue.DecodedSize(data))
	return jsonvalue.Decode(data)
}

// chargeAliases charges for the size that a document will have once its aliases are expanded. A small document can
// expand exponentially (the "billion laughs" attack).
func (m *machine) chargeAliases(n *yamlnode.Node, depth int) {
	if depth > maxDepth {
		panic(errDepth)
	}
	m.chargeWrite(stepsPerEntry*bytesWrittenPerStep + len(n.Value))
	if n.Alias != nil {
		m.chargeAliases(n.Alias, depth+1)
	}
	for _, child := range n.Content {
		m.chargeAliases(child, depth+1)
	}
}
