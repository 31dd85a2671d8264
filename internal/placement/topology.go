package placement

// NoDomain is the domain of a node that lacks the topology key.
const NoDomain = -1

// Topology divides the nodes into the domains of one key. A domain has the
// number of its first node, so a set of domains is a Set like a set of nodes.
type Topology struct {
	Key   string
	nodes *Nodes
	// domainOf gives each node's domain, or NoDomain.
	domainOf []int32
	// solo are the nodes that are a domain by themselves, as under the hostname key.
	solo, grouped Set
	members       map[int]Set
	// values has the name of each domain, under its number.
	values []string
}

// Topology gives the domains of a key.
func (n *Nodes) Topology(key string) *Topology {
	return Remember(n.topologies, key, func() *Topology { return newTopology(n, key) })
}

func newTopology(n *Nodes, key string) *Topology {
	t := &Topology{
		Key: key, nodes: n, domainOf: make([]int32, len(n.List)),
		solo: n.None(), members: map[int]Set{}, values: make([]string, len(n.List)),
	}
	for i := range t.domainOf {
		t.domainOf[i] = NoDomain
	}
	for value, nodes := range n.byValue(key) {
		domain := nodes[0]
		t.values[domain] = value
		for _, node := range nodes {
			t.domainOf[node] = int32(domain)
		}
		if len(nodes) == 1 {
			t.solo.Add(domain)
		} else {
			t.members[domain] = n.WithLabel(key, value)
		}
	}
	t.grouped = n.WithKey(key).Without(t.solo)
	return t
}

// Nodes are the ones that it divides.
func (t *Topology) Nodes() *Nodes {
	return t.nodes
}

// DomainOf gives a node's domain, or NoDomain.
func (t *Topology) DomainOf(node int) int {
	return int(t.domainOf[node])
}

// Domains returns a new set of the domains that have one of the nodes.
func (t *Topology) Domains(nodes Set) Set {
	domains, rest := nodes.And(t.solo), nodes.And(t.grouped)
	for node := range rest.All() {
		domain := t.DomainOf(node)
		domains.Add(domain)
		rest.Drop(t.members[domain])
	}
	return domains
}

// Members lists the nodes of a domain.
func (t *Topology) Members(domain int) []int {
	return t.nodes.byValue(t.Key)[t.values[domain]]
}

// Name is the label value of a domain.
func (t *Topology) Name(domain int) string {
	return t.values[domain]
}

// Find gives the domain with a name, or NoDomain.
func (t *Topology) Find(name string) int {
	if nodes := t.nodes.byValue(t.Key)[name]; len(nodes) > 0 {
		return nodes[0]
	}
	return NoDomain
}

// Names gives the name of each of the domains.
func (t *Topology) Names(domains Set) []string {
	var names []string
	for domain := range domains.All() {
		names = append(names, t.Name(domain))
	}
	return names
}
