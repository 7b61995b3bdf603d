package describe

import (
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	sums "github.com/tickshark/tickshark/dissect/internal/checksum"
)

func (c *compiler) algorithm(n *yaml.Node, f *field) sums.Algorithm {
	if n.Kind != yaml.ScalarNode {
		return c.customCRC(n, f)
	}
	name := strings.Replace(strings.NewReplacer("_", "-", "/", "-").Replace(keyword(n.Value)), "crc-", "crc", 1)
	a, ok := sums.Named(name, f.order.little)
	if name == "crc16" || name == "crc16-ccitt" {
		c.failf(n, "%s is the name of several CRCs; choose crc16-ccitt-false, crc16-xmodem, crc16-kermit, crc16-x25, crc16-arc or crc16-modbus", n.Value)
	} else if !ok {
		c.failUnknown(n, "checksum", sums.Names())
	}
	if f.form == numberForm && a.Width > f.width && !strings.HasPrefix(name, "crc32") && name != "fnv1a32" {
		c.failf(n, "%s has %d bits, and %s only %d", name, a.Width, f.name, f.width)
	}
	return a
}

func (c *compiler) customCRC(n *yaml.Node, f *field) sums.Algorithm {
	o := c.options(n, "parameter of a CRC", "{poly: 0x1021, init: 0xffff}", "poly", "init", "reflect", "xorout")
	if o["poly"] == nil || f.width == 0 {
		c.failf(n, "a CRC of your own needs poly, and a field of fixed width")
		return sums.Algorithm{}
	}
	most := uint64(math.MaxUint64) >> (64 - f.width)
	return sums.CRC{
		Width: f.width, Poly: c.number(o["poly"], 1, most), Init: c.number(o["init"], 0, most),
		Xor: c.number(o["xorout"], 0, most), Reflected: c.boolean(o["reflect"]),
	}.Algorithm()
}
