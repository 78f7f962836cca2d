package handler

import (
	_ "embed"
	"net/http"

	"github.com/gin-gonic/gin"
)

//go:embed openapi.yaml
var openAPI []byte

func describe(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", openAPI) }
