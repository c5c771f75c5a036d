package document

import (
	"cmp"

	"github.com/gpusoak/gpusoak/harness/result"
)

// attention is how soon a reader should see something: a finding, its series or its agent.
type attention struct {
	// status is Fail, Inconclusive or Accepted for what is open, and otherwise Pass.
	status Status
	noted  bool
}

// routine is for what can be folded away.
var routine = attention{status: Pass}

func attentionOf(f result.Finding) attention {
	status := findingStatus(f)
	if status == Advisory {
		status = Pass
	}
	return attention{status: status, noted: len(f.Notes) > 0}
}

// compareAttention orders by status, and among those that pass puts the noted first.
func compareAttention(a, b attention) int {
	switch {
	case a.status != Pass || b.status != Pass || a.noted == b.noted:
		return cmp.Compare(a.status, b.status)
	case a.noted:
		return -1
	}
	return 1
}
