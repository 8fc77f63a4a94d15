/* A CGI program that answers with $GREETING. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    const char *greeting = getenv("GREETING");
    return printf("Content-Type: text/plain\r\n\r\n%s\n", greeting ? greeting : "Hello") < 0;
}
