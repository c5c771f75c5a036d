package harness

import "github.com/gpusoak/gpusoak/harness/internal/redact"

// MaskURLs returns text with *** in place of the login of each URL in it, and of the
// values of parameters that look secret. It masks what a run's record would.
func MaskURLs(text string) string {
	var secrets redact.Set
	secrets.AddURLs(text)
	return secrets.Mask(text)
}
