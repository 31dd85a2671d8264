package faults

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// fault is one way for the API server to fail an exporter that uses kubeconfig.
type fault struct {
	kubeconfig   string
	begin, mends func()
}

// connectionProxy passes TLS on untouched, so the exporter meets the fault as it would in a network.
func connectionProxy(t *testing.T, cluster *lab.Cluster) (*toxiproxy.Proxy, string) {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "apiserver", lab.FreeAddress(t), cluster.APIServerAddress)
	lab.Must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return proxy, lab.KubeconfigVia(t, cluster.Kubeconfig, proxy.Listen)
}

func refusesConnections(t *testing.T, cluster *lab.Cluster) fault {
	proxy, kubeconfig := connectionProxy(t, cluster)
	return fault{kubeconfig, proxy.Stop, func() { lab.Must(t, proxy.Start()) }}
}

func goesSilent(t *testing.T, cluster *lab.Cluster) fault {
	proxy, kubeconfig := connectionProxy(t, cluster)
	return fault{kubeconfig, func() {
		// A timeout of 0 drops the data and keeps the connection open.
		_, err := proxy.Toxics.AddToxicJson(strings.NewReader(`{"name": "silence", "type": "timeout", "attributes": {"timeout": 0}}`))
		lab.Must(t, err)
	}, func() { lab.Must(t, proxy.Toxics.RemoveToxic(t.Context(), "silence")) }}
}

func losesPermission(cluster *lab.Cluster) fault {
	user := cluster.NewUser("fickle", lab.ExporterRules()...)
	return fault{user.Kubeconfig,
		func() { cluster.SetRules(user, lab.ExporterRules("pods")...) },
		func() { cluster.SetRules(user, lab.ExporterRules()...) }}
}

func answers429(t *testing.T, cluster *lab.Cluster) fault {
	return requestFault(t, cluster, func(w http.ResponseWriter, _ *http.Request, _ http.Handler, _ <-chan struct{}) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
	})
}

// expiresTheWatch has the real server expire each resumed watch, and holds back the lists that follow.
func expiresTheWatch(t *testing.T, cluster *lab.Cluster) fault {
	return requestFault(t, cluster, func(w http.ResponseWriter, r *http.Request, upstream http.Handler, mended <-chan struct{}) {
		if query := r.URL.Query(); query.Has("watch") && !query.Has("sendInitialEvents") {
			query.Set("resourceVersion", "1")
			r.URL.RawQuery = query.Encode()
		} else {
			select {
			case <-mended:
			case <-r.Context().Done():
			}
		}
		upstream.ServeHTTP(w, r)
	})
}

// requestFault ends the watches that are open when it begins, and gives later requests to faulty.
func requestFault(t *testing.T, cluster *lab.Cluster, faulty func(http.ResponseWriter, *http.Request, http.Handler, <-chan struct{})) fault {
	transport, err := rest.TransportFor(cluster.Config)
	lab.Must(t, err)
	upstream := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: cluster.APIServerAddress})
	upstream.Transport, upstream.FlushInterval, upstream.ErrorLog = transport, -1, log.New(io.Discard, "", 0)

	healthy, begin := context.WithCancel(t.Context())
	mended := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-mended:
			upstream.ServeHTTP(w, r)
		default:
			if healthy.Err() != nil {
				faulty(w, r, upstream, mended)
				return
			}
			ctx, cancel := context.WithCancel(r.Context())
			defer context.AfterFunc(healthy, cancel)()
			upstream.ServeHTTP(w, r.WithContext(ctx))
		}
	}))
	t.Cleanup(server.Close)

	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL}},
		Contexts: map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}}, CurrentContext: "proxy",
	})
	lab.Must(t, err)
	return fault{lab.WriteFile(t, "kubeconfig", string(kubeconfig)), begin, sync.OnceFunc(func() { close(mended) })}
}
