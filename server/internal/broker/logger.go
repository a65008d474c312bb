package broker

import (
	"fmt"

	"github.com/hashicorp/go-hclog"
)

// logger is the NATS server's Logger. What that calls errors are failures of
// single connections, such as a port scan's, so each level is taken down one.
type logger struct {
	log hclog.Logger
	// fatal takes the first reason for which the server could not start.
	fatal chan error
}

func (l *logger) Tracef(format string, v ...any)  { l.log.Trace(fmt.Sprintf(format, v...)) }
func (l *logger) Debugf(format string, v ...any)  { l.log.Trace(fmt.Sprintf(format, v...)) }
func (l *logger) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)   { l.log.Info(fmt.Sprintf(format, v...)) }
func (l *logger) Errorf(format string, v ...any)  { l.log.Warn(fmt.Sprintf(format, v...)) }

func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
		l.log.Error(fmt.Sprintf(format, v...))
	}
}
