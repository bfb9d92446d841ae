package expression

import (
	"errors"
	"fmt"
)

// wrapError prefixes an error with the source of the node, and removes any part of it that may quote a value.
func (n *node) wrapError(err error) error {
	if err == nil {
		return nil
	}
	//nolint:errorlint // A wrapped RequiredError comes from a var or a function, and has its message already.
	if missing, ok := err.(*RequiredError); ok {
		return missing.at(n)
	}
	return fmt.Errorf("%s: %w", n, redactError(err))
}

// invalidError reports that an argument is not in the wanted format. The cause may quote the argument, so it is shown
// only for constants, at compile time.
type invalidError struct {
	want  string
	cause error
}

func invalid(want string, cause error) error { return &invalidError{want: want, cause: cause} }

func (e *invalidError) Error() string {
	if e.cause == nil {
		return "is not " + e.want
	}
	return "is not " + e.want + ": " + e.cause.Error()
}

// redactError removes the cause from an invalidError. At run time the argument may come from a Secret.
func redactError(err error) error {
	if e, ok := errors.AsType[*invalidError](err); ok {
		return invalid(e.want, nil)
	}
	return err
}
