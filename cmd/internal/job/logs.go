package job

import (
	"errors"
	"fmt"
	"io"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync/logs"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

func (j *Job) addLog(path string, file io.ReaderAt, size int64, notCapture error) error {
	log, err := ticklog.Open(path, file, size, &j.LogOptions)
	if hint := (*ticklog.HintError)(nil); errors.Is(err, ticklog.ErrNotLog) && !errors.As(err, &hint) {
		return fmt.Errorf("%s: %w; and %w", path, notCapture, ticklog.ErrNotLog)
	}
	return j.keepLog(log, err)
}

// addFolder adds a peer's folder of snapshots.
func (j *Job) addFolder(path string) error {
	return j.keepLog(ticklog.OpenFolder(path, &j.LogOptions))
}

func (j *Job) keepLog(log *ticklog.Log, err error) error {
	if err == nil {
		j.Logs, j.closers = append(j.Logs, log), append(j.closers, log)
	}
	return err
}

// ReadLogs adds the logs to an analysis. They are compared only once.
func (j *Job) ReadLogs(analysis *analyze.Analysis) (err error) {
	if len(j.Logs)+len(j.Unread) == 0 {
		return nil
	}
	if j.compared == nil {
		if err := j.LogOptions.CheckRoles(j.Logs); err != nil {
			return fmt.Errorf("--role: %w", err)
		}
		if j.compared, err = logs.Compare(j.Logs...); err != nil {
			return err
		}
		j.compared.Unread = j.Unread
	}
	analysis.SetLogs(j.compared)
	return nil
}
