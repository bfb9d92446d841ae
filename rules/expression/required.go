package expression

import "cmp"

var requiredFunction = &Function{
	Name: "required",
	Doc: "The value. While it is nil, the pass [waits](expressions.md#waiting-for-a-value) there, with the message, " +
		"which must be a literal.",
	Example: `required(object.spec.replicas, "replicas is not set")`,
	Result:  `3`,
	parameters: []parameter{
		{name: "value", accepts: anyValue, flow: passesThrough},
		// The message goes into the status. As a literal, it cannot hold Secret data.
		{name: "message?", accepts: aText, flow: readsShape, literal: true},
	},
	resultFrom: fromSublist,
	call: func(_ *machine, a arguments) (any, error) {
		if a[0] == nil {
			return nil, &RequiredError{message: optional(a, 1, "")}
		}
		return a[0], nil
	},
}

// RequiredError reports that the value of a required() is nil. It makes a pass wait, where other errors make it fail.
type RequiredError struct{ message string }

func (e *RequiredError) Error() string { return e.message }

// at returns the error for a call of required(). If that has no message, it names the argument.
func (e *RequiredError) at(call *node) error {
	return &RequiredError{message: cmp.Or(e.message, "waiting for "+call.args[0].String())}
}
