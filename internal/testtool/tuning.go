package testtool

import "os"

// No test may depend on the tuning file of whoever runs it, nor may the commands that a test starts.
// tune.Variable and tune.Off are spelled out, since importing tune would be a cycle in the tests of the packages below it.
func init() {
	if err := os.Setenv("GPUISA_TUNING", "off"); err != nil {
		panic(err)
	}
}
