//go:build (windows && arm64) || (!windows && !cgo && (!linux || libpcap))

package capture

import "errors"

var errNoLiveCapture = errors.New("this build cannot capture live: on macOS and BSD that takes a build with cgo, and on Windows one for x86; " +
	"any build can run: sudo tcpdump -i INTERFACE -U -w - | tickshark replay -")

func listInterfaces() ([]Interface, error) { return nil, errNoLiveCapture }

func openDevice(string) (device, error) { return nil, errNoLiveCapture }
