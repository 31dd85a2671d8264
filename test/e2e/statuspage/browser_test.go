// Package statuspage tests the exporter's status page in headless Chromium.
package statuspage

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// open starts the Chromium that CHROMIUM names, or the one on the PATH.
func open(t *testing.T, url string) browser {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("the status page's tests need Chromium; install it, or set CHROMIUM to it or to Chrome: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		// The browser's own services get nowhere.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lab.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate(url))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	lab.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[V any](b browser, script string) V {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[V](script))
	lab.Must(b.t, err)
	return value
}

// texts is the text of each element that a selector finds.
func (b browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll('"+selector+"')].map(e => e.textContent.trim())")
}

func (b browser) await(selector string, want ...string) {
	b.t.Helper()
	lab.Eventually(b.t, selector+" has its text", func() error { return lab.Equal(selector, b.texts(selector), append([]string{}, want...)) })
}

// inEveryLook checks the page light and dark, wide and narrow. With SCREENSHOTS set to a folder, it saves each look there.
func (b browser) inEveryLook(name string) {
	b.t.Helper()
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		lab.Must(b.t, err)
		backgrounds[evaluate[string](b, "getComputedStyle(document.body).backgroundColor")] = true
		for size, width := range map[string]int64{"wide": 1200, "narrow": 375} {
			b.do(chromedp.EmulateViewport(width, 800))
			if used := evaluate[int64](b, "document.documentElement.scrollWidth"); used > width {
				b.t.Errorf("at %d pixels the page is %d wide", width, used)
			}
			if dir := os.Getenv("SCREENSHOTS"); dir != "" {
				image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				lab.Must(b.t, err)
				lab.Must(b.t, os.WriteFile(filepath.Join(dir, name+"-"+scheme+"-"+size+".png"), image, 0o644))
			}
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("light and dark have the same background: %v", backgrounds)
	}
	b.do(chromedp.EmulateViewport(1200, 800))
}
