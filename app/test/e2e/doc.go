// Package e2e holds the black-box tests of the HTTP API and the commands. They
// run the real binary, as two server processes on one PostgreSQL and one Redis.
// It is not for other programs to import.
//
// What must hold in every mode is a Test method of suite, which TestBehaviour
// runs once per mode on shared servers:
//
//	go test ./app/test/e2e -run 'TestBehaviour/durable/ARepeated'
package e2e
