//go:build !windows && !cgo && (!linux || libpcap)

package capture

import "errors"

var errNoLiveCapture = errors.New("this build cannot capture live, because it was made without cgo; " +
	"build it with CGO_ENABLED=1, or run: sudo tcpdump -i INTERFACE -U -w - | tickshark replay -")

func listInterfaces() ([]Interface, error) { return nil, errNoLiveCapture }

func openDevice(string) (device, error) { return nil, errNoLiveCapture }
