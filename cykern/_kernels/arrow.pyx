"""Borrows a column of strings through Arrow's PyCapsule interface, with no Arrow library."""

from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from .targets cimport text_table
from .text_api cimport (
    CK_ABSENT, CK_BINARY, CK_CONSTANT, CK_INDICES, CK_MISSING, CK_OFFSETS32, CK_OFFSETS64, CK_TEXT_BATCH, CK_UTF8,
    CK_VIEWS, ck_texts_from,
)

cdef struct ArrowSchema:
    const char *format
    const char *name
    const char *metadata
    int64_t flags, n_children
    ArrowSchema **children
    ArrowSchema *dictionary
    void (*release)(ArrowSchema *) noexcept
    void *private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream *, ArrowSchema *) noexcept
    int (*get_next)(ArrowArrayStream *, ArrowArray *) noexcept
    const char *(*get_last_error)(ArrowArrayStream *) noexcept
    void (*release)(ArrowArrayStream *) noexcept
    void *private_data

# Each format's name, form, item size and encoding.
LAYOUTS = {
    "u": ("string", CK_OFFSETS32, 4, CK_UTF8), "z": ("binary", CK_OFFSETS32, 4, CK_BINARY),
    "U": ("large_string", CK_OFFSETS64, 8, CK_UTF8), "Z": ("large_binary", CK_OFFSETS64, 8, CK_BINARY),
    "vu": ("string_view", CK_VIEWS, 16, CK_UTF8), "vz": ("binary_view", CK_VIEWS, 16, CK_BINARY),
    "n": ("null", CK_CONSTANT, 0, CK_ABSENT),
}
KINDS = {CK_UTF8: str, CK_BINARY: bytes, CK_ABSENT: object}
INDEX_SIZES = {"c": 1, "s": 2, "i": 4, "l": 8}


cdef class Column:
    """If its format is not in LAYOUTS, it takes no data. close() gives back what it took."""

    def __init__(self, source):
        cdef Py_ssize_t i
        self.tables = []
        try:
            if hasattr(source, "__arrow_c_array__"):
                schema, array = source.__arrow_c_array__()
                if self.read_schema(PyCapsule_GetPointer(schema, "arrow_schema")):
                    self.take(<ArrowArray *>PyCapsule_GetPointer(array, "arrow_array"))
            else:
                self.read_stream(source.__arrow_c_stream__())
            for i in range(self.count):
                self.describe(&self.chunks[i])
        except BaseException:
            self.close()
            raise

    @property
    def type_name(self):
        return LAYOUTS[self.format][0] if self.format in LAYOUTS else f"format {self.format!r}"

    @property
    def kind(self):
        return KINDS[LAYOUTS[self.format][3]] if self.format in LAYOUTS else None

    def close(self):
        release_chunks(self.chunks, self.count)
        self.chunks, self.count = NULL, 0

    def __dealloc__(self):
        release_chunks(self.chunks, self.count)

    cdef int read_schema(self, void *address) except -1:
        """Returns whether the column holds strings."""
        cdef const ArrowSchema *schema = <ArrowSchema *>address
        if not schema.release:
            raise ValueError("the Arrow export was already consumed")
        if schema.dictionary:
            self.index_format = schema.format.decode()
            schema = schema.dictionary
        self.format = "dictionary" if schema.dictionary else schema.format.decode()
        return self.format in LAYOUTS

    cdef int read_stream(self, capsule) except -1:
        """The capsule releases the stream. Its arrays outlive it."""
        cdef ArrowArrayStream *stream = <ArrowArrayStream *>PyCapsule_GetPointer(capsule, "arrow_array_stream")
        cdef ArrowSchema schema
        cdef ArrowArray array
        if not stream.release:
            raise ValueError("the Arrow stream was already consumed")
        check_stream(stream, stream.get_schema(stream, &schema))
        try:
            more = self.read_schema(&schema)
        finally:
            if schema.release:
                schema.release(&schema)
        while more:
            check_stream(stream, stream.get_next(stream, &array))
            more = array.release != NULL
            if more:
                self.take(&array)
        return 0

    cdef int take(self, ArrowArray *array) except -1:
        """Moves the array here, or releases it."""
        cdef Chunk *grown
        if not array.release:
            raise ValueError("the Arrow export was already consumed")
        if self.count == self.capacity:
            grown = <Chunk *>PyMem_Realloc(self.chunks, (2 * self.capacity + 1) * sizeof(Chunk))
            if not grown:
                array.release(array)
                raise MemoryError
            self.chunks, self.capacity = grown, 2 * self.capacity + 1
        cdef Chunk *chunk = <Chunk *>memset(&self.chunks[self.count], 0, sizeof(Chunk))
        chunk.array, array.release = array[0], NULL
        chunk.start, chunk.end = self.length, self.length + chunk.array.length
        self.count, self.length = self.count + 1, chunk.end
        return 0

    cdef void describe(self, Chunk *chunk) except *:
        if chunk.start == chunk.end:
            return
        if self.index_format is None:
            describe_strings(&chunk.texts, &chunk.array, self.format)
            return
        describe_strings(&chunk.dictionary, chunk.array.dictionary, self.format)
        describe_items(&chunk.texts, &chunk.array, INDEX_SIZES[self.index_format.lower()])
        chunk.texts.form, chunk.texts.encoding = CK_INDICES, chunk.dictionary.encoding
        chunk.texts.dictionary, chunk.texts.entries = &chunk.dictionary, chunk.array.dictionary.length

    cdef int tabulate(self, const ck_texts *constant) except -1:
        """Compares each dictionary with the constant, so that its elements need only look their outcome up."""
        cdef uint8_t outcomes[CK_TEXT_BATCH]
        cdef uint8_t[::1] table
        cdef Chunk *chunk
        cdef ck_texts rest
        cdef Py_ssize_t i, at, count, entries
        for i in range(self.count):
            chunk = &self.chunks[i]
            entries = chunk.texts.entries
            if chunk.texts.form != CK_INDICES or entries > chunk.array.length:
                continue
            table = bytearray(entries + 1)
            self.tables.append(table.base)
            for at in range(0, entries, CK_TEXT_BATCH):
                rest, count = ck_texts_from(&chunk.dictionary, at, False), min(entries - at, <Py_ssize_t>CK_TEXT_BATCH)
                text_table().compare(&rest, constant, count, True, outcomes)
                memcpy(&table[at], outcomes, count)
            table[entries] = CK_MISSING
            chunk.texts.outcomes = &table[0]
        return 0


cdef int check_stream(ArrowArrayStream *stream, int code) except -1:
    cdef const char *message
    if code:
        message = stream.get_last_error(stream)
        raise OSError(code, f"the Arrow stream failed: {message.decode('utf-8', 'replace') if message else code}")
    return 0


cdef void release_chunks(Chunk *chunks, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i
    for i in range(count):
        chunks[i].array.release(&chunks[i].array)
    PyMem_Free(chunks)


cdef void describe_items(ck_texts *texts, const ArrowArray *array, Py_ssize_t size) noexcept:
    texts.items, texts.step, texts.width = array.buffers[1] + array.offset * size, size, size
    texts.first_bit = array.offset
    if array.null_count:
        texts.validity = <const uint8_t *>array.buffers[0]


cdef int describe_strings(ck_texts *texts, const ArrowArray *array, str format) except -1:
    texts.form, size, texts.encoding = LAYOUTS[format][1:]
    if size:
        describe_items(texts, array, size)
        texts.data, texts.buffers = array.buffers[2], array.buffers + 2
    return 0
