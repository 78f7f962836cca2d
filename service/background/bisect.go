package background

// Bisect finds the items at fault after a try of all of them together has failed with err. It calls try with
// each half, in order, and goes on halving those that fail. An item that has failed alone goes to failed.
func Bisect[T any](items []T, err error, try func([]T) error, failed func(T, error)) {
	if len(items) == 1 {
		failed(items[0], err)
		return
	}
	middle := len(items) / 2
	for _, half := range [][]T{items[:middle:middle], items[middle:]} {
		if err := try(half); err != nil {
			Bisect(half, err, try, failed)
		}
	}
}
