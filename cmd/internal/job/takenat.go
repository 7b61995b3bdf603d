package job

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
)

// TakenAt applies a rule such as "a.pcap=192.0.2.10".
func (j *Job) TakenAt(rule string) error {
	cut := strings.LastIndex(rule, "=")
	if cut < 0 {
		return errors.New("want FILE=ADDRESS, such as a.pcap=192.0.2.10")
	}
	name, address := rule[:cut], rule[cut+1:]
	host, err := netip.ParseAddrPort(address)
	if err != nil {
		ip, err := netip.ParseAddr(address)
		if err != nil {
			return fmt.Errorf("%q is no IP address, with or without a port", address)
		}
		host = netip.AddrPortFrom(ip, 0)
	}
	if name, err = j.captureNamed(name); err != nil {
		return err
	}
	if j.Options.TakenAt == nil {
		j.Options.TakenAt = map[string]netip.AddrPort{}
	}
	j.Options.TakenAt[name] = host
	return nil
}

// captureNamed finds a capture by its path, or by its file name if only one has it.
func (j *Job) captureNamed(name string) (string, error) {
	var all, found []string
	for _, c := range j.Captures {
		for _, file := range c.Files() {
			if filepath.Clean(file) == filepath.Clean(name) {
				return c.Name, nil
			}
			all = append(all, file)
			if filepath.Base(file) == name {
				found = append(found, c.Name)
			}
		}
	}
	if len(found) != 1 {
		return "", fmt.Errorf("%s does not name one of the captures: %s", name, strings.Join(all, ", "))
	}
	return found[0], nil
}
