package fetch

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// ErrNotListed says that the user has not added a repository to Helm.
var ErrNotListed = errors.New("add it with `helm repo add`")

// repository is an entry of Helm's repositories.yaml.
type repository struct {
	Name, URL string
	Access    `yaml:",inline"`
}

// URLOf turns a dependency's "@name" or "alias:name" into a repository's URL.
func (c *Client) URLOf(repository string) (string, error) {
	for _, prefix := range []string{"@", "alias:"} {
		if name, ok := strings.CutPrefix(repository, prefix); ok {
			r, err := c.repositoryNamed(name)
			return r.URL, err
		}
	}
	return repository, nil
}

func (c *Client) repositoryNamed(name string) (repository, error) {
	list, err := c.repositories()
	if err != nil {
		return repository{}, err
	}
	for _, r := range list {
		if r.Name == name {
			return r, nil
		}
	}
	return repository{}, problem.New(problem.NotFound, "Helm has no repository named %q: %w", name, ErrNotListed)
}

// repositoryAt returns the closest listed repository that an address is within,
// for its login, or else one that has only the client's own.
func (c *Client) repositoryAt(address string) (repository, error) {
	list, err := c.repositories()
	closest, length := repository{URL: address, Access: c.Access}, 0
	for _, r := range list {
		if folder := strings.TrimSuffix(r.URL, "/") + "/"; len(folder) > length && strings.HasPrefix(address+"/", folder) {
			closest, length = r, len(folder)
		}
	}
	return closest, err
}

func (c *Client) repositories() ([]repository, error) {
	var file struct{ Repositories []repository }
	data, err := os.ReadFile(c.RepositoryConfig)
	if err == nil {
		err = yaml.Unmarshal(data, &file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New(problem.Invalid, "reading Helm's repository list %s: %w", c.RepositoryConfig, err)
	}
	for i, r := range file.Repositories {
		file.Repositories[i].Access = c.Access.or(r.Access)
	}
	return file.Repositories, nil
}
