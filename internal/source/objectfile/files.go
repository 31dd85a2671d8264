package objectfile

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
)

const bufferSize = 64 << 10

func (s *splitter) splitPaths(paths []string) {
	for i, name := range paths {
		if s.ctx.Err() != nil {
			return
		}
		// Standard input can be read only once.
		if slices.Contains(paths[:i], name) {
			continue
		}
		if name == Stdin {
			s.splitStream(&file{name: name}, s.Stdin)
		} else if info, err := os.Stat(name); err == nil && info.IsDir() {
			s.splitFolder(name)
		} else {
			s.splitFile(&file{name: name})
		}
	}
}

func (s *splitter) splitFile(f *file) {
	opened, err := os.Open(f.name)
	if err != nil {
		s.end(f, errors.Unwrap(err))
		return
	}
	defer opened.Close()
	if info, err := opened.Stat(); err == nil && info.Size() > MaxFileSize {
		s.end(f, errFileTooLarge)
		return
	}
	s.splitStream(f, opened)
}

func (s *splitter) splitFolder(root string) {
	err := fs.WalkDir(os.DirFS(root), ".", func(inside string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && inside != "." && hidden(inside) {
			return fs.SkipDir
		}
		if name := filepath.Join(root, inside); mayHoldObjects(inside) {
			// A link to a file is followed. A pipe or a device might never end.
			if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() {
				s.splitFile(&file{name: name, found: true})
			}
		}
		return s.ctx.Err()
	})
	if err != nil {
		s.end(&file{name: root}, err)
	}
}

func (s *splitter) splitArchive(name string, archive *tar.Reader) {
	for s.ctx.Err() == nil {
		member, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			s.end(&file{name: name}, fmt.Errorf("the archive is cut off or damaged: %w", err))
			return
		}
		if member.Typeflag == tar.TypeReg && mayHoldObjects(member.Name) {
			s.splitStream(&file{name: name + "/" + path.Clean(member.Name), found: true}, archive)
		}
	}
}

// splitStream goes by content and not by name, since standard input has none.
func (s *splitter) splitStream(f *file, raw io.Reader) {
	content := bufio.NewReader(raw)
	if magic, _ := content.Peek(2); bytes.Equal(magic, []byte("\x1f\x8b")) {
		unpacked, err := gzip.NewReader(content)
		if err != nil {
			s.end(f, gzipError(err))
			return
		}
		content = bufio.NewReader(gzipReader{unpacked})
	}
	limited := &limitedReader{reader: content, left: MaxFileSize, exceeded: errFileTooLarge}

	const tarMagicAt, tarMagic = 257, "ustar"
	head, err := content.Peek(tarMagicAt + len(tarMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		s.end(f, err)
	case err == nil && !f.found && bytes.HasSuffix(head, []byte(tarMagic)) && bytes.IndexByte(head, 0) >= 0:
		s.splitArchive(f.name, tar.NewReader(limited))
		// Only the end of a gzip stream says whether the rest was right.
		if _, err := io.Copy(io.Discard, limited); err != nil {
			s.end(f, err)
		}
	default:
		s.end(f, s.splitText(f, countingReader{limited, &s.read}))
	}
}

func hidden(name string) bool {
	return strings.HasPrefix(path.Base(name), ".")
}

func mayHoldObjects(name string) bool {
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	return !hidden(name) && slices.Contains([]string{".json", ".yaml", ".yml", ".kyaml"}, extension)
}

// gzipReader keeps a fault of the packing from passing for one of the text.
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	return errors.New("the gzip data is cut off or damaged: " + err.Error())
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

type countingReader struct {
	reader io.Reader
	count  *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}
