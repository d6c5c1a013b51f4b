#include "reports/junit_writer.h"

#include "base/text.h"

#include <libxml/xmlwriter.h>
#include <math.h>

struct JunitWriter {
    xmlTextWriterPtr xml;
    char *class_name; /* of the open suite */
};

/* Printable text in which Jenkins finds no attachment marker. */
static char *safe_text(const char *text)
{
    g_autofree char *printable = text_printable(text, -1);
    g_auto(GStrv) parts = g_strsplit(printable, "[[ATTACHMENT|", -1);
    return g_strjoinv("[[ATTACHMENT |", parts);
}

void junit_open(JunitWriter *writer, const char *element)
{
    xmlTextWriterStartElement(writer->xml, BAD_CAST element);
}

void junit_close(JunitWriter *writer)
{
    xmlTextWriterEndElement(writer->xml);
}

void junit_write_attribute(JunitWriter *writer, const char *name, const char *text)
{
    g_autofree char *safe = safe_text(text);
    xmlTextWriterWriteAttribute(writer->xml, BAD_CAST name, BAD_CAST safe);
}

void junit_write_string(JunitWriter *writer, const char *text)
{
    g_autofree char *safe = safe_text(text);
    xmlTextWriterWriteString(writer->xml, BAD_CAST safe);
}

static void write_count(JunitWriter *writer, const char *name, unsigned count)
{
    xmlTextWriterWriteFormatAttribute(writer->xml, BAD_CAST name, "%u", count);
}

static void write_time(JunitWriter *writer, OptionalReal seconds)
{
    if (seconds.set)
        xmlTextWriterWriteFormatAttribute(writer->xml, BAD_CAST "time", "%.3f",
                                          fmin(fmax(seconds.value, 0), 1e12));
}

static void write_counts(JunitWriter *writer, const JunitCounts *counts)
{
    write_count(writer, "tests", counts->tests);
    write_count(writer, "failures", counts->failures);
    write_count(writer, "errors", counts->errors);
    write_time(writer, counts->seconds);
}

/* It hides a failure from libxml2, which would print it. */
static int write_bytes(void *file, const char *bytes, int length)
{
    fwrite(bytes, 1, (size_t)length, file);
    return length;
}

JunitWriter *junit_begin(FILE *file, const char *name, const JunitCounts *totals)
{
    JunitWriter *writer = g_new0(JunitWriter, 1);
    writer->xml = xmlNewTextWriter(xmlOutputBufferCreateIO(write_bytes, NULL, file, NULL));
    xmlTextWriterSetIndent(writer->xml, 1);
    xmlTextWriterStartDocument(writer->xml, NULL, "UTF-8", NULL);
    junit_open(writer, "testsuites");
    junit_write_attribute(writer, "name", name);
    if (totals)
        write_counts(writer, totals);
    return writer;
}

void junit_end(JunitWriter *writer)
{
    xmlTextWriterEndDocument(writer->xml);
    xmlFreeTextWriter(writer->xml);
    g_free(writer->class_name);
    g_free(writer);
}

void junit_open_suite(JunitWriter *writer, const char *package, const char *class,
                      const JunitCounts *counts)
{
    g_autofree char *first = g_strdelimit(text_one_line(package), ".", '_');
    g_autofree char *second = g_strdelimit(text_one_line(class), ".", '_');
    g_free(writer->class_name);
    writer->class_name =
        g_strdup_printf("%s.%s", *first ? first : "rankgrid", *second ? second : "_");
    junit_open(writer, "testsuite");
    junit_write_attribute(writer, "name", writer->class_name);
    write_counts(writer, counts);
    write_count(writer, "skipped", counts->skipped);
}

void junit_open_test(JunitWriter *writer, const char *name, OptionalReal seconds)
{
    junit_open(writer, "testcase");
    junit_write_attribute(writer, "classname", writer->class_name);
    junit_write_attribute(writer, "name", name);
    write_time(writer, seconds);
}

void junit_write_outcome(JunitWriter *writer, const char *element, const char *type,
                         const char *message, const char *body)
{
    junit_open(writer, element);
    if (type)
        junit_write_attribute(writer, "type", type);
    junit_write_attribute(writer, "message", message);
    if (body)
        junit_write_string(writer, body);
    junit_close(writer);
}

/* Jenkins reads an attempt's detail only from a stackTrace. */
void junit_write_attempt(JunitWriter *writer, const char *element, const char *type,
                         const char *message, const char *detail)
{
    junit_open(writer, element);
    junit_write_attribute(writer, "type", type);
    junit_write_attribute(writer, "message", message);
    junit_write_text(writer, "stackTrace", detail);
    junit_close(writer);
}

void junit_write_text(JunitWriter *writer, const char *element, const char *text)
{
    junit_open(writer, element);
    junit_write_string(writer, text);
    junit_close(writer);
}

void junit_write_markers(JunitWriter *writer, const char *markers)
{
    xmlTextWriterWriteString(writer->xml, BAD_CAST markers);
}
