package spread

const noDomain = -1

// topology divides the nodes into the domains of one key. A domain has the
// number of its first node, so sets of domains are bitsets like sets of nodes.
type topology struct {
	key   string
	index *nodeIndex
	// domainOf gives each node's domain, or noDomain.
	domainOf []int32
	// solo are the nodes that are a domain by themselves, as under the hostname key.
	solo, grouped bitset
	members       map[int]bitset
	// values has the name of each domain, under its number.
	values []string
}

func newTopology(index *nodeIndex, key string) *topology {
	t := &topology{
		key: key, index: index, domainOf: make([]int32, len(index.nodes)),
		solo: index.none(), members: map[int]bitset{}, values: make([]string, len(index.nodes)),
	}
	for i := range t.domainOf {
		t.domainOf[i] = noDomain
	}
	for value, nodes := range index.byLabel[key] {
		domain := nodes[0]
		t.values[domain] = value
		for _, node := range nodes {
			t.domainOf[node] = int32(domain)
		}
		if len(nodes) == 1 {
			t.solo.add(domain)
		} else {
			t.members[domain] = index.labelled(key, value)
		}
	}
	t.grouped = index.carrying(key).without(t.solo)
	return t
}

// domains returns the domains that have one of the nodes.
func (t *topology) domains(nodes bitset) bitset {
	domains, rest := nodes.and(t.solo), nodes.and(t.grouped)
	for node := range rest.all() {
		domain := int(t.domainOf[node])
		domains.add(domain)
		rest.drop(t.members[domain])
	}
	return domains
}

func (t *topology) name(domain int) string {
	return t.values[domain]
}

func (t *topology) find(name string) int {
	if nodes := t.index.byLabel[t.key][name]; len(nodes) > 0 {
		return nodes[0]
	}
	return noDomain
}

func (t *topology) names(domains bitset) []string {
	var names []string
	for domain := range domains.all() {
		names = append(names, t.name(domain))
	}
	return names
}
