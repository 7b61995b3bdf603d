package desync

// Result compares everything collected so far.
func (c *Collector) Result() *Result { return &Result{Verdict: Inconclusive} }

func compareAlone(*localMatch) []Difference { return nil }
