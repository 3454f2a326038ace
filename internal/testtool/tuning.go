package testtool

import "os"

// No test may depend on the tuning file of whoever runs it, nor may the commands that a test starts.
// The words are tune.Variable and tune.Off, which the packages below tune could not import in their tests.
func init() {
	if err := os.Setenv("GPUISA_TUNING", "off"); err != nil {
		panic(err)
	}
}
