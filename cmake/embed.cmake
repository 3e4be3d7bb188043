# Writes the bytes of the file `input` to `output`, as the elements of a C array.
file(READ ${input} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," elements "${digits}")
file(WRITE ${output} "${elements}\n")
