package bulk

import (
	"fmt"
	"os"
	"time"
)

// progress reports the rows done on one line, which each report overwrites.
type progress struct {
	job      *Job
	rateFile *os.File

	rows, reportedRows int
	started, reported  time.Time
}

func (j *Job) startProgress() (*progress, error) {
	p := &progress{job: j, started: time.Now(), reported: time.Now()}
	var err error
	if j.rateFile != "" {
		p.rateFile, err = os.Create(j.rateFile)
	}
	return p, err
}

func (p *progress) add(rows int) {
	p.rows += rows
	if time.Since(p.reported) >= p.job.report {
		p.print()
	}
}

// print ignores errors: a copy must not stop for want of its progress.
func (p *progress) print() {
	rate := func(rows int, since time.Time) float64 {
		return float64(rows) / max(time.Since(since), time.Microsecond).Seconds()
	}
	line := fmt.Sprintf("Processed: %d rows; Rate: %7.0f rows/s; Avg. rate: %7.0f rows/s",
		p.rows, rate(p.rows-p.reportedRows, p.reported), rate(p.rows, p.started))
	p.reportedRows, p.reported = p.rows, time.Now()
	if p.job.From || p.job.Path != "" {
		_ = p.job.Print(line + "\r")
	}
	if p.rateFile != nil {
		_, _ = fmt.Fprintln(p.rateFile, line)
	}
}

// finish reports once more, and returns the time taken.
func (p *progress) finish() string {
	p.print()
	if p.rateFile != nil {
		_ = p.rateFile.Close()
	}
	return fmt.Sprintf("%.3f seconds", time.Since(p.started).Seconds())
}
