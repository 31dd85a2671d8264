package objectfile

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// file is one file that is being read.
type file struct {
	*reader
	name string
	// found says that it was come upon in a folder or an archive, among files of any other sort.
	found bool
	// needed says that its text so far shows an object of a kind that matters. tail is the end of that text.
	needed bool
	tail   []byte

	entries int
	// kindless are the items of a list such as a PodList, whose kind is printed after them.
	kindless      []Object
	kindlessBytes int
	// stray is the first value in it that is not an object.
	stray error
}

// named says which file a fault is in, unless it is in one inside that.
func named(name string, err error) error {
	if _, isNamed := errors.AsType[*Error](err); err == nil || isNamed {
		return err
	}
	return &Error{File: name, Err: err}
}

func (r *reader) readPath(name string) error {
	f := &file{reader: r, name: name}
	if name == Stdin {
		return named(name, f.unpack(r.Stdin))
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return named(name, r.readFolder(name))
	}
	return named(name, f.open())
}

func (f *file) open() error {
	opened, err := os.Open(f.name)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer opened.Close()
	if info, err := opened.Stat(); err == nil && info.Size() > MaxFileSize {
		return errFileTooLarge
	}
	return f.unpack(opened)
}

// readFolder follows links. It leaves out pipes and devices, which might never end.
func (r *reader) readFolder(folder string) error {
	target, err := filepath.EvalSymlinks(folder)
	if err != nil || r.folders[target] {
		return err
	}
	r.folders[target] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		switch info, missing := os.Stat(name); {
		case hidden(entry.Name()):
		case missing == nil && info.IsDir():
			err = r.readFolder(name)
		case mayHoldObjects(entry.Name()) && (missing != nil || info.Mode().IsRegular()):
			err = (&file{reader: r, name: name, found: true}).open()
		case missing != nil:
			r.skip(name, errors.New("it is a link that leads nowhere"))
		}
		if err != nil {
			return named(name, err)
		}
	}
	return nil
}

func (r *reader) skip(name string, why error) {
	if r.Skipped != nil {
		r.Skipped(&Error{File: name, Err: why})
	}
}

func (f *file) readArchive(content io.Reader) error {
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Only the end of a gzip stream says whether the rest was right.
			_, err = io.Copy(io.Discard, content)
			return err
		} else if err != nil {
			return fmt.Errorf("the archive is cut off or damaged: %w", err)
		}
		if header.Typeflag == tar.TypeReg && mayHoldObjects(header.Name) {
			member := &file{reader: f.reader, name: f.name + "/" + path.Clean(header.Name), found: true}
			if err := member.unpack(archive); err != nil {
				return named(member.name, err)
			}
		}
	}
}

// unpack goes by content and not by name, since standard input has none.
func (f *file) unpack(raw io.Reader) error {
	content := bufio.NewReader(raw)
	if magic, _ := content.Peek(2); !bytes.Equal(magic, []byte("\x1f\x8b")) {
		return f.readPlain(content)
	}
	unpacked, err := gzip.NewReader(content)
	if err == nil {
		err = f.readPlain(bufio.NewReader(unpacked))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip data is cut off")
	}
	return err
}

func (f *file) readPlain(content *bufio.Reader) error {
	limited := &limitedReader{reader: content, left: MaxFileSize, exceeded: errFileTooLarge}
	const tarMagicAt, tarMagic = 257, "ustar"
	head, err := content.Peek(tarMagicAt + len(tarMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case err == nil && !f.found && bytes.HasSuffix(head, []byte(tarMagic)) && bytes.IndexByte(head, 0) >= 0:
		return f.readArchive(limited)
	}
	return f.readText(limited)
}

func hidden(name string) bool {
	return strings.HasPrefix(path.Base(name), ".")
}

var extensions = regexp.MustCompile(`(?i)\.(json|k?yaml|yml)(\.gz)?$`)

func mayHoldObjects(name string) bool {
	return !hidden(name) && extensions.MatchString(name)
}

// limitedReader fails past its limit, where io.LimitReader would pass for a whole file.
type limitedReader struct {
	reader   io.Reader
	left     int64
	exceeded error
}

func (r *limitedReader) Read(p []byte) (int, error) {
	if r.left < 0 {
		return 0, r.exceeded
	}
	n, err := r.reader.Read(p)
	r.left -= int64(n)
	return n, err
}
