package live

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// The server keeps no cache of Events, and so sends no bookmarks for them. A filtered watch that
// hears nothing would resume from the same version each time, replaying ever more of etcd's history
// until that is compacted, and then list again. So it makes its own bookmarks.
const (
	// After quietTime with no news, the watch asks for the latest version.
	quietTime = 20 * time.Second
	// Whatever came before that version has arrived within deliveryTime.
	deliveryTime = 5 * time.Second
)

// latestVersion is shared by the sources of a resource, so that one request serves every namespace.
type latestVersion struct {
	mu      sync.Mutex
	asked   time.Time
	version string
}

// after returns a version that the resource had after a time, or nothing if the server does not say.
func (l *latestVersion) after(ctx context.Context, since time.Time, s *source) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked.After(since) {
		return l.version
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTime)
	defer cancel()
	asked, namespace := time.Now(), s.namespace
	if namespace == metav1.NamespaceAll {
		namespace = metav1.NamespaceDefault
	}
	// With a namespace and a name, etcd reads one key.
	list, err := s.resource.client(namespace).ListWithContext(ctx, metav1.ListOptions{FieldSelector: "metadata.name=spread-exporter"})
	if err != nil {
		return ""
	}
	if position, err := meta.ListAccessor(list); err == nil {
		l.asked, l.version = asked, position.GetResourceVersion()
	}
	return l.version
}

// bookmarker makes one watch's bookmark.
type bookmarker struct {
	source *source
	// due never fires for a resource that the server makes bookmarks for.
	due      <-chan time.Time
	lastNews time.Time
	version  string
}

// heard starts the wait again, since the watch has just begun or advanced.
func (b *bookmarker) heard() {
	if b.source.resource.latest != nil {
		b.due, b.lastNews, b.version = time.After(quietTime), time.Now(), ""
	}
}

// step asks for the version when first due, and makes the bookmark when due again.
func (b *bookmarker) step(ctx context.Context) (bookmark watch.Event, made bool) {
	if b.version == "" {
		if b.version = b.source.resource.latest.after(ctx, b.lastNews, b.source); b.version != "" {
			b.due = time.After(deliveryTime)
		}
		return watch.Event{}, false
	}
	object := b.source.resource.example.DeepCopyObject()
	object.(metav1.Object).SetResourceVersion(b.version)
	return watch.Event{Type: watch.Bookmark, Object: object}, true
}
