// Package chaos tests likelock's promises under injected faults. It is not for
// other programs to import.
//
// A run starts three server processes or eight, and plays episodes on them. An episode
// puts new targets under load, injects one fault or two, heals them, and waits
// for writes to resume. Its calls and replies then go through two checks:
//
//   - Porcupine looks for one order of them that fits a model of a target: its
//     likes or votes, its views and its state.
//   - One more board, the ledger, takes each like or toggle from a new member. It must
//     hold every like that was acknowledged, and none that was refused.
//
// The seed fixes the faults and the clients' choices, but not their timing.
// The build tag "slow" selects a short run. "long" adds many seeds, and the soak.
package chaos
