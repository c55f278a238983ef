"""grpc-profile's and reflection's wire formats, stated apart from the .proto files under test."""

from types import SimpleNamespace

from google.protobuf import (descriptor_pb2, descriptor_pool, duration_pb2, empty_pb2,
                             message_factory, timestamp_pb2)

Field = descriptor_pb2.FieldDescriptorProto
SERVICE = "proto.ProfileService"
HEAP, MUTEX, BLOCK, THREADCREATE, GOROUTINE = range(5)
CPU, TRACE = range(2)
HEAP_RATE, CPU_HZ, MUTEX_FRACTION, BLOCK_RATE = range(4)

ENUMS = {
    "ProfileVariable": "MemProfileRate CPUProfileRate MutexProfileFraction BlockProfileRate",
    "LookupProfile": "profileTypeHeap profileTypeMutex profileTypeBlock profileTypeThreadCreate "
                     "profileTypeGoRoutine",
    "NonLookupProfile": "profileTypeCPU profileTypeTrace",
}

# Fields are NAME:TYPE, numbered from 1; * is repeated, - skips a number, and no type is uint64.
MESSAGES = {
    "FileChunk": "Content:bytes",
    "StringType": "Message:string",
    "IntType": "Value:int32",
    "LookupProfileType": "Profile:LookupProfile",
    "NonLookupProfileType": "Profile:NonLookupProfile",
    "SetProfileInputType": "Variable:ProfileVariable Rate:int32",
    "ResetProfileInputType": "Variable:ProfileVariable",
    "LookupProfileInputType": "ProfileType:LookupProfile",
    "NonLookupProfileInputType": "ProfileType:NonLookupProfile Duration:Duration",
    "FileInfo": "Name:string Size:int64 Mode:uint32 ModeTime:Timestamp",
    "IDName": "ID:int32 Name:string",
    "InfoType": "GOOS:string GOARCH:string GOMAXPROCS:int32 NumCPU:int32 NumCgoCall:int32 "
                "NumGoroutine:int32 Version:string ProcessStats:ProcessStats MemStats:MemStats "
                "MemProfileRate:int32",
    "ProcessStats": "Environ:*string Executable:string ExecutableLStat:FileInfo "
                    "ExecutableStat:FileInfo UID:IDName GID:IDName EUID:IDName EGID:IDName "
                    "Groups:*IDName PageSize:int32 PID:int32 PPID:int32 WD:string Hostname:string "
                    "UserCacheDir:string UserConfigDir:string UserHomeDir:string",
    "MemStats": "Alloc TotalAlloc Sys Lookups Mallocs Frees HeapAlloc HeapSys HeapIdle HeapInuse "
                "HeapReleased HeapObjects StackInuse StackSys MSpanInuse MSpanSys MCacheInuse "
                "MCacheSys BuckHashSys GCSys OtherSys NextGC LastGC:Timestamp "
                "PauseTotalNs:Duration LastPause:Timestamp NumGC:uint32 NumForcedGC:uint32",
}

METHODS = {
    "Ping": ("Empty", "StringType"),
    "GetInfo": ("Empty", "InfoType"),
    "BinaryDump": ("Empty", "FileChunk"),
    "Set": ("SetProfileInputType", "IntType"),
    "GC": ("Empty", "Empty"),
    "LookupProfile": ("LookupProfileInputType", "FileChunk"),
    "NonLookupProfile": ("NonLookupProfileInputType", "FileChunk"),
    "StopNonLookupProfile": ("NonLookupProfileType", "Empty"),
}

REFLECTION = {
    "Question": "host:string - file:string symbol:string - extensions_of:string services:string",
    "Answer": "host:string question:Question - files:Files extensions:Named services:Services "
              "error:Error",
    "Files": "each:*bytes",
    "Services": "each:*Named",
    "Named": "name:string",
    "Error": "code:int32 message:string",
}

WELL_KNOWN = {"Duration": duration_pb2, "Empty": empty_pb2, "Timestamp": timestamp_pb2}


def full_name(name):
    return ("google.protobuf." if name in WELL_KNOWN else "proto.") + name


def describe(file_name, messages, enums):
    file = descriptor_pb2.FileDescriptorProto(
        name=file_name, package="proto", syntax="proto3",
        dependency=[module.DESCRIPTOR.name for module in WELL_KNOWN.values()])
    for name, values in enums.items():
        file.enum_type.add(name=name, value=[{"name": value, "number": number}
                                             for number, value in enumerate(values.split())])
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for number, text in enumerate(fields.split(), 1):
            if text != "-":
                describe_field(message.field.add(number=number), *text.split(":"))
    return file


def describe_field(field, name, kind="uint64"):
    field.name = name
    field.label = Field.LABEL_REPEATED if "*" in kind else Field.LABEL_OPTIONAL
    kind = kind.lstrip("*")
    if kind.islower():
        field.type = Field.Type.Value("TYPE_" + kind.upper())
    else:
        field.type = Field.TYPE_ENUM if kind in ENUMS else Field.TYPE_MESSAGE
        field.type_name = "." + full_name(kind)


SERVICE_FILE = describe("service.proto", MESSAGES, ENUMS)
SERVICE_FILE.service.add(name="ProfileService", method=[
    {"name": name, "input_type": "." + full_name(request), "output_type": "." + full_name(response),
     **({"server_streaming": True} if response == "FileChunk" else {})}
    for name, (request, response) in METHODS.items()])


def make_classes():
    pool = descriptor_pool.DescriptorPool()
    for module in WELL_KNOWN.values():
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    for file in [SERVICE_FILE, describe("questions.proto", REFLECTION, {})]:
        pool.AddSerializedFile(file.SerializeToString())
    factory = message_factory.MessageFactory(pool)
    return {name: factory.GetPrototype(pool.FindMessageTypeByName(full_name(name)))
            for name in [*WELL_KNOWN, *MESSAGES, *REFLECTION]}


CLASSES = make_classes()
pb = SimpleNamespace(**CLASSES)
