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
// Some faults kill a server in the middle of a void, a restore or a merge, on targets
// that take likes and views meanwhile. Another server finishes that job. Those targets
// must then have exactly the reactions and views that are due, and the feed must agree.
//
// A race with the rules has no fault, and a model of its own. Members react through all
// servers while the owner, the kind's settings and the state of a target above change.
//
// The seed fixes the faults and the clients' choices, but not their timing.
// The build tag "slow" selects a short run. "long" adds many seeds, and the soak.
package chaos
