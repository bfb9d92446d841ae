package expression

import (
	"errors"
	"math"

	"windvane.dev/windvane/rules/jsonvalue"
)

var (
	errOverflow = errors.New("the result does not fit in a 64-bit integer")
	errZero     = errors.New("division by zero")
)

func integers(a, b any) (x, y int64, both bool) {
	x, xWhole := a.(int64)
	y, yWhole := b.(int64)
	return x, y, xWhole && yWhole
}

func add(a, b any) (any, error) {
	x, y, both := integers(a, b)
	if !both {
		return finite(jsonvalue.Float(a) + jsonvalue.Float(b))
	}
	if (x+y > x) != (y > 0) {
		return nil, errOverflow
	}
	return x + y, nil
}

func subtract(a, b any) (any, error) {
	x, y, both := integers(a, b)
	if !both {
		return finite(jsonvalue.Float(a) - jsonvalue.Float(b))
	}
	if (x-y < x) != (y > 0) {
		return nil, errOverflow
	}
	return x - y, nil
}

func multiply(a, b any) (any, error) {
	x, y, both := integers(a, b)
	if !both {
		return finite(jsonvalue.Float(a) * jsonvalue.Float(b))
	}
	if x != 0 && (x*y/x != y || x == -1 && y == math.MinInt64) {
		return nil, errOverflow
	}
	return x * y, nil
}

func divide(a, b any) (any, error) {
	x, y, both := integers(a, b)
	switch {
	case jsonvalue.Float(b) == 0:
		return nil, errZero
	case both && y == -1:
		return multiply(a, b)
	case both && x%y == 0:
		return x / y, nil
	}
	return finite(jsonvalue.Float(a) / jsonvalue.Float(b))
}

func remainder(_ *machine, a arguments) (any, error) {
	if a.integer(1) == 0 {
		return nil, errZero
	}
	return a.integer(0) % a.integer(1), nil
}

func power(a, b any) (any, error) {
	x, y, both := integers(a, b)
	if !both || y < 0 {
		return finite(math.Pow(jsonvalue.Float(a), jsonvalue.Float(b)))
	}
	if x >= -1 && x <= 1 && y > 2 {
		y = 2 - y%2
	}
	var product any = int64(1)
	for range y { // any other base overflows within 64 turns
		var err error
		if product, err = multiply(product, a); err != nil {
			return nil, err
		}
	}
	return product, nil
}
