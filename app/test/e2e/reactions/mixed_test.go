//go:build slow

package reactions_test

func init() {
	modes = append(modes, [2]string{"durable", "buffered"}, [2]string{"buffered", "durable"})
}
