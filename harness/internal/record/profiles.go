package record

import "fmt"

// EarlierProfiles is how many pairs of heap profiles are kept of an agent's earlier lives.
const EarlierProfiles = 3

// ProfileSuffixes gives what follows an agent's name in the files of a pair of heap
// profiles. Pair 0 is of the latest life that has two, and the others are of earlier lives.
func ProfileSuffixes(pair int) (early, late string) {
	if pair == 0 {
		return "-early.pb.gz", "-late.pb.gz"
	}
	return fmt.Sprintf("-early.%d.pb.gz", pair), fmt.Sprintf("-late.%d.pb.gz", pair)
}
