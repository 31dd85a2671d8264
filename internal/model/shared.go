package model

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"runtime"
	"slices"
	"sync"
	"weak"

	corev1 "k8s.io/api/core/v1"
)

// Digest identifies a shared value by its content, in every process.
type Digest [sha256.Size]byte

// shared gives equal values one copy, and forgets it when no pod points to it.
type shared[T any] struct {
	mu     sync.Mutex
	values map[Digest]weak.Pointer[T]
}

func (s *shared[T]) get(digest Digest, build func() *T) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value := s.values[digest].Value(); value != nil {
		return value
	}
	if s.values == nil {
		s.values = map[Digest]weak.Pointer[T]{}
	}
	value := build()
	s.values[digest] = weak.Make(value)
	runtime.AddCleanup(value, s.forget, digest)
	return value
}

func (s *shared[T]) forget(digest Digest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// An equal value may have taken the slot since this one died.
	if s.values[digest].Value() == nil {
		delete(s.values, digest)
	}
}

// fingerprint gathers the content of a value. Each part carries its length, so
// that different values never run together into the same bytes.
type fingerprint []byte

func (f *fingerprint) text(parts ...string) {
	for _, part := range parts {
		*f = append(binary.AppendUvarint(*f, uint64(len(part))), part...)
	}
}

func (f *fingerprint) flags(flags ...bool) {
	for _, flag := range flags {
		var bit byte
		if flag {
			bit = 1
		}
		*f = append(*f, bit)
	}
}

func (f *fingerprint) numbers(numbers ...int64) {
	for _, number := range numbers {
		*f = binary.AppendVarint(*f, number)
	}
}

func (f *fingerprint) resources(list corev1.ResourceList) {
	names := make([]corev1.ResourceName, 0, 4)
	for name := range list {
		names = append(names, name)
	}
	slices.Sort(names)
	f.numbers(int64(len(names)))
	for _, name := range names {
		f.text(string(name))
		f.numbers(milli(name, list[name]))
	}
}

func (f *fingerprint) pairs(pairs map[string]string) {
	*f = binary.AppendUvarint(*f, uint64(len(pairs)))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		f.text(key, pairs[key])
	}
}

func (f *fingerprint) message(message interface{ Marshal() ([]byte, error) }) {
	// The generated encoders sort their maps, and fail only on a short buffer, which they size themselves.
	encoded, _ := message.Marshal()
	*f = append(binary.AppendUvarint(*f, uint64(len(encoded))), encoded...)
}

func (f fingerprint) digest() Digest {
	return sha256.Sum256(f)
}
