from benchmarks.portable.server import serve

if __name__ == "__main__":
    serve()
