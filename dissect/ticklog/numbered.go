package ticklog

// IsNumbered reports whether the records have no tick but their place in the log.
func (r *Reader) IsNumbered() bool {
	p, isPatterns := r.format.(*patterns)
	return isPatterns && !p.hasTicks
}
