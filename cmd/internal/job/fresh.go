package job

import "slices"

// Fresh returns a Job with the same options and no inputs. Several such may run
// at the same time.
func (j *Job) Fresh(warn func(string)) *Job {
	fresh := *j
	fresh.Captures, fresh.Logs, fresh.pipes, fresh.closers = nil, nil, nil, nil
	fresh.Warn, fresh.paths, fresh.compared = warn, slices.Clone(j.paths), nil
	fresh.Unread = nil
	return &fresh
}
