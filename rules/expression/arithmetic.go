package expression

import (
	"errors"
	"math"

	"windvane.dev/windvane/rules/jsonvalue"
)

var (
	errOverflow       = errors.New("the result does not fit in a 64-bit integer")
	errDivisionByZero = errors.New("division by zero")
)

// integers returns both operands as int64 if both are integers. Arithmetic on two integers is exact and fails on
// overflow. With any other operand it uses floating point.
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

// divide returns an integer if the division is exact, and a float otherwise.
func divide(a, b any) (any, error) {
	x, y, both := integers(a, b)
	switch {
	case jsonvalue.Float(b) == 0:
		return nil, errDivisionByZero
	case both && y == -1:
		return multiply(a, b) // This detects the overflow of math.MinInt64 / -1.
	case both && x%y == 0:
		return x / y, nil
	}
	return finite(jsonvalue.Float(a) / jsonvalue.Float(b))
}

// finite normalizes the result of floating-point arithmetic. It rejects NaN and infinity, which JSON cannot represent.
func finite(f float64) (any, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errors.New("the result is not a finite number")
	}
	return jsonvalue.Normalize(f), nil
}

func remainder(_ *machine, a arguments) (any, error) {
	if a.integer(1) == 0 {
		return nil, errDivisionByZero
	}
	return a.integer(0) % a.integer(1), nil
}

func power(a, b any) (any, error) {
	x, y, both := integers(a, b)
	if !both || y < 0 {
		return finite(math.Pow(jsonvalue.Float(a), jsonvalue.Float(b)))
	}
	// For the bases -1, 0 and 1 only the parity of the exponent matters. Any other base overflows within 64
	// multiplications, so the loop below is always short.
	if x >= -1 && x <= 1 && y > 2 {
		y = 2 - y%2
	}
	var product any = int64(1)
	for range y {
		var err error
		if product, err = multiply(product, a); err != nil {
			return nil, err
		}
	}
	return product, nil
}
