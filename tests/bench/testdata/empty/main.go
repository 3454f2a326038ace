// Empty is what any Go program costs.
package main

import "fmt"

func main() {
	fmt.Println()
}
