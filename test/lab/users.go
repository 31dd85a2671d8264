package lab

import (
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// User is a ServiceAccount. The audit log holds all of its requests.
type User struct {
	// Name is the one that the API server knows: system:serviceaccount:NAMESPACE:NAME.
	Name       string
	Kubeconfig string

	role string
}

// KubeconfigFor writes a kubeconfig that presents a token, and returns its path.
func (c *Cluster) KubeconfigFor(token string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "kubeconfig")
	Must(c.t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: "https://" + c.APIServerAddress, CertificateAuthorityData: c.certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		CurrentContext: "lab",
	}, path))
	return path
}

// KubeconfigVia copies a kubeconfig, pointing it at another loopback host:port such as a proxy.
func KubeconfigVia(t T, kubeconfig, address string) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(kubeconfig)
	Must(t, err)
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + address
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, clientcmd.WriteToFile(*config, path))
	return path
}

// ServiceAccount gets a token for an existing ServiceAccount, as a kubelet would.
func (c *Cluster) ServiceAccount(namespace, name string) User {
	c.t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(c.t.Context(), name, request, metav1.CreateOptions{})
	Must(c.t, err)
	return User{Name: "system:serviceaccount:" + namespace + ":" + name, Kubeconfig: c.KubeconfigFor(request.Status.Token)}
}

// NewUser makes a user who may do, in every namespace, only what the rules allow.
func (c *Cluster) NewUser(name string, rules ...rbacv1.PolicyRule) User {
	c.t.Helper()
	c.Create(
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: metav1.NamespaceDefault, Name: name}},
		},
	)
	user := c.ServiceAccount(metav1.NamespaceDefault, name)
	user.role = name
	c.SetRules(user, rules...)
	return user
}

// SetRules replaces the rules of a user from NewUser, and waits until they are in force.
func (c *Cluster) SetRules(user User, rules ...rbacv1.PolicyRule) {
	c.t.Helper()
	// The authorizer reads from a cache. A rule that names this revision shows when it has caught up.
	roles := c.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(c.t.Context(), user.role, metav1.GetOptions{})
	Must(c.t, err)
	marker := "/lab/revision/" + role.ResourceVersion
	role.Rules = append([]rbacv1.PolicyRule{{Verbs: []string{"get"}, NonResourceURLs: []string{marker}}}, rules...)
	_, err = roles.Update(c.t.Context(), role, metav1.UpdateOptions{})
	Must(c.t, err)
	Eventually(c.t, "the rules of "+user.Name+" apply", func() error {
		review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(c.t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:                  user.Name,
				NonResourceAttributes: &authorizationv1.NonResourceAttributes{Verb: "get", Path: marker},
			},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		return Equal("allowed", review.Status.Allowed, true)
	})
}

// ExporterRules lets a user list and watch what the exporter reads, except the resources named.
func ExporterRules(except ...string) []rbacv1.PolicyRule {
	groups := map[string]string{"events": "", "replicationcontrollers": ""}
	for _, kind := range model.Kinds {
		groups[kind.Resource] = kind.GroupVersionKind().Group
	}
	for _, resource := range except {
		delete(groups, resource)
	}
	var rules []rbacv1.PolicyRule
	for resource, group := range groups {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{"list", "watch"}})
	}
	return rules
}
