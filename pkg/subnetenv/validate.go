package subnetenv

import "fmt"

// validate checks that the lines which were read make a whole lease.
func (p *parser) validate() error {
	// With a whole lease for IPv4 and half of one for IPv6, flannel makes do with IPv4.
	hasWholeIPv4 := p.has(keyNetwork) && p.has(keySubnet)
	hasHalfIPv6 := p.has(keyNetwork6) != p.has(keySubnet6)
	usesIPv6 := p.has(keyNetwork6) || p.has(keySubnet6)
	if hasWholeIPv4 && hasHalfIPv6 {
		p.warn(fmt.Sprintf("it has only one of %s and %s, so pods get no IPv6", keyNetwork6, keySubnet6))
		p.env.IPv6 = Family{}
		usesIPv6 = false
	}
	usesIPv4 := p.has(keyNetwork) || p.has(keySubnet) || !usesIPv6

	var required []string
	if usesIPv4 {
		required = append(required, keyNetwork, keySubnet)
	}
	if usesIPv6 {
		required = append(required, keyNetwork6, keySubnet6)
	}
	required = append(required, keyMTU, keyIPMasq)
	if err := p.require(required); err != nil {
		return err
	}

	if err := p.checkInsideNetwork(p.env.IPv4, keySubnet); err != nil {
		return err
	}
	return p.checkInsideNetwork(p.env.IPv6, keySubnet6)
}

func (p *parser) has(key string) bool { return p.lineOf[key] != 0 }

// require returns an error for the first key that is missing.
func (p *parser) require(required []string) error {
	for _, key := range required {
		if p.has(key) {
			continue
		}
		if p.stray != nil {
			// The stray line was probably meant to set this key, and waiting will not mend it.
			return p.stray
		}
		return &Error{Key: key, Err: ErrIncomplete}
	}
	return nil
}

// checkInsideNetwork returns an error if f has a lease that none of its networks contains.
func (p *parser) checkInsideNetwork(f Family, subnetKey string) error {
	if !f.Subnet.IsValid() {
		return nil
	}
	for _, network := range f.Networks {
		if network.Bits() <= f.Subnet.Bits() && network.Contains(f.Subnet.Addr()) {
			return nil
		}
	}
	return &Error{Line: p.lineOf[subnetKey], Key: subnetKey, Err: &OutsideError{Env: p.env, Family: f}}
}
