package analyze

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// maxProtocols is the width of a protocolSet.
const maxProtocols = 64

type port struct {
	transport capture.Transport
	number    uint16
}

func (a *Analysis) listProtocols() error {
	for i, p := range slices.Concat(a.options.Protocols, Builtin()) {
		info := p.Info()
		if a.options.OnlyLayers && i >= len(a.options.Protocols) && !info.Carries {
			continue
		}
		if a.protocolIndex(info.Name) >= 0 {
			if i < len(a.options.Protocols) {
				return fmt.Errorf("two protocols are named %q", info.Name)
			}
			continue
		}
		info.Alerts = append(slices.Clone(info.Alerts), malformedAlert(info.Name))
		if info.Samples {
			info.Alerts = append(info.Alerts, dissect.AlertType{
				Code: info.Name + ".desync", Severity: dissect.Error,
				Help: "This capture proves by itself that the peers disagree",
			})
		}
		a.protocols, a.infos = append(a.protocols, p), append(a.infos, info)
	}
	if len(a.protocols) > maxProtocols {
		return fmt.Errorf("%d protocols are too many; the limit is %d", len(a.protocols), maxProtocols)
	}
	a.rankProtocols()
	return nil
}

// rankProtocols puts the user's protocols before the built-in ones, and TLS
// before both: one that is known by its port would take the ciphertext.
func (a *Analysis) rankProtocols() {
	var tls protocolSet
	if i := a.protocolIndex(string(dissect.TLS)); i >= 0 {
		tls = 1 << i
	}
	usersOwn := protocolSet(1)<<len(a.options.Protocols) - 1
	a.ranks = []protocolSet{tls, usersOwn &^ tls, ^(usersOwn | tls)}
}

func malformedAlert(protocol string) dissect.AlertType {
	return dissect.AlertType{Code: protocol + ".malformed", Severity: dissect.Warning, Help: "A packet does not parse"}
}

func (a *Analysis) protocolIndex(name string) int {
	return slices.IndexFunc(a.infos, func(info dissect.Info) bool { return info.Name == name })
}

func (a *Analysis) checkSettings() error {
	known := map[string]dissect.Setting{}
	for _, info := range a.infos {
		for _, s := range info.Settings {
			known[s.Name] = s
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.options.Settings)) {
		setting, ok := known[name]
		if !ok {
			return fmt.Errorf("there is no setting %q; there are: %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if value := a.options.Settings[name]; len(setting.Choices) > 0 && !slices.Contains(setting.Choices, value) {
			return fmt.Errorf("%s=%q: want one of %s", name, value, strings.Join(setting.Choices, ", "))
		}
	}
	return nil
}

func (a *Analysis) force(rule string) error {
	where, name, hasName := strings.Cut(strings.ToLower(rule), "=")
	transportName, portText, _ := strings.Cut(where, ":")
	transport, isTransport := map[string]capture.Transport{"udp": capture.UDP, "tcp": capture.TCP}[transportName]
	number, err := strconv.ParseUint(portText, 10, 16)
	if !hasName || !isTransport || err != nil {
		return errors.New("want udp:PORT=PROTOCOL or tcp:PORT=PROTOCOL, such as udp:7471=lockstep")
	}
	index := a.protocolIndex(name)
	if index < 0 {
		var names []string
		for _, info := range a.infos {
			names = append(names, info.Name)
		}
		return fmt.Errorf("there is no protocol %q; there are: %s", name, strings.Join(names, ", "))
	}
	if a.route(&dissect.Flow{Transport: transport}, index) == 0 {
		return fmt.Errorf("%s does not run over %s", name, transport)
	}
	if a.forced == nil {
		a.forced = map[port]int{}
	}
	a.forced[port{transport, uint16(number)}] = index
	return nil
}
