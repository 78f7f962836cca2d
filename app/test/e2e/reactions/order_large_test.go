//go:build slow

package reactions_test

import "testing"

// With this many, the lists go by the indexes of the orders.
func TestEveryOrderOfALargeKindFollowsItsFormula(t *testing.T) { checkOrders(t, 11_500, 200) }
